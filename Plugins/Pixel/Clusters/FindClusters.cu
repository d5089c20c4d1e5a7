#include <cub/block/block_scan.cuh>

#include "Plugins/Pixel/Clusters/Tile.cuh"

namespace penstock::pixel {
namespace {

using tile::FoundCluster;
using tile::ModuleSpan;

constexpr unsigned threads = 256;
constexpr unsigned digisAtOnce = 4;
constexpr unsigned digisPerBlock = digisAtOnce * threads;
constexpr unsigned modulesPerThread = (moduleCount + threads - 1) / threads;
// As many as its threads and its shared memory allow.
#if __CUDA_ARCH__ == 750
constexpr unsigned tilesPerMultiprocessor = 1;
#else
constexpr unsigned tilesPerMultiprocessor = 4;
#endif

// One for each event, zeroed.
struct EventCounts {
  ModuleSpan spans[moduleCount];
  std::uint32_t clusters[moduleCount];  // first how many each module has, then where they start
};

struct Scratch {
  EventCounts* events;
  std::uint32_t* clustersOfEvent;
  std::uint32_t* foundCount;
  FoundCluster* found;
  tile::GlobalLinks links;
};

__global__ void __launch_bounds__(threads) findModuleSpans(DeviceClustering task, Scratch scratch) {
  const std::uint32_t event = blockIdx.y;
  if (event >= task.digis.events()) return;
  const ConstView<Digis> digis = task.digis.event(event);
  ModuleSpan* spans = scratch.events[event].spans;
  const auto size = static_cast<std::uint32_t>(digis.size);
  // A run ends and the next starts before each digi, and after the last.
  for (std::uint32_t first = digisAtOnce * gpu::firstItem(); first <= size; first += digisAtOnce * gpu::itemStep()) {
    std::uint32_t modules[digisAtOnce + 1];
    for (unsigned item = 0; item <= digisAtOnce; ++item)
      modules[item] = first + item - 1 < size ? digis.module[first + item - 1] : noModule;
    for (unsigned item = 0; item < digisAtOnce; ++item) {
      if (modules[item] == modules[item + 1]) continue;
      if (modules[item] < moduleCount) atomicMax(&spans[modules[item]].end, first + item);
      if (modules[item + 1] < moduleCount) atomicMax(&spans[modules[item + 1]].invertedFirst, ~(first + item));
    }
  }
}

__global__ void __launch_bounds__(tile::threads, tilesPerMultiprocessor)
    clusterTiles(const __grid_constant__ DeviceClustering task, const __grid_constant__ Scratch scratch) {
  __shared__ tile::Shared shared;
  const std::uint32_t event = blockIdx.y;
  if (event >= task.digis.events()) return;
  const std::uint32_t eventStart = task.digis.begin(event);
  const std::uint32_t eventSize = task.digis.end(event) - eventStart;
  EventCounts& counts = scratch.events[event];

  for (std::uint32_t start = blockIdx.x * tile::tileDigis; start < eventSize; start += gridDim.x * tile::tileDigis) {
    if (start != blockIdx.x * tile::tileDigis) __syncthreads();
    const std::uint32_t row = eventStart + start;
    const bool hasStray = tile::clusterTile(
        {task.digis, row, start, min(eventSize - start, tile::tileDigis), counts.spans},
        {scratch.links.parents + row, scratch.links.next + row, scratch.links.groups + row},
        {task.cuts, event, scratch.found, task.room.rows, scratch.foundCount, scratch.clustersOfEvent + event,
         counts.clusters, task.linksAreRead ? task.links.cluster + row : nullptr},
        shared);
    if (hasStray) task.strayDigi.raise(event);
  }
}

// A block for each event.
__global__ void __launch_bounds__(threads) scanModules(DeviceClustering task, Scratch scratch) {
  using Scan = cub::BlockScan<std::uint32_t, threads>;
  __shared__ Scan::TempStorage storage;
  const std::uint32_t event = blockIdx.x;
  if (event >= gpu::eventsForBlock(task.digis)) return;
  std::uint32_t* clusters = scratch.events[event].clusters;
  const std::uint32_t firstModule = threadIdx.x * modulesPerThread;
  std::uint32_t counts[modulesPerThread];
  for (unsigned item = 0; item < modulesPerThread; ++item) {
    counts[item] = firstModule + item < moduleCount ? clusters[firstModule + item] : 0;
  }
  Scan(storage).ExclusiveSum(counts, counts);
  for (unsigned item = 0; item < modulesPerThread; ++item) {
    if (firstModule + item < moduleCount) clusters[firstModule + item] = counts[item];
  }
  const auto end = static_cast<std::uint32_t>(gpu::warpSumOfFirst(scratch.clustersOfEvent, event + 1));
  if (threadIdx.x != 0) return;
  task.clusters.offsets[event + 1] = end;
  if (event != 0) return;
  task.clusters.offsets[0] = 0;
  task.room.claim(*scratch.foundCount);
}

// From ranks within modules to rows of the event.
__device__ void placeLinks(const ConstView<Digis>& digis, std::int32_t* links, const std::uint32_t* firstOfModule) {
  for (std::uint32_t first = gpu::firstItem(); first < digis.size; first += digisAtOnce * gpu::itemStep()) {
    // All loads come before the first store, so that they wait side by side.
    std::int32_t ranks[digisAtOnce];
    std::uint32_t firsts[digisAtOnce];
    for (unsigned item = 0; item < digisAtOnce; ++item) {
      const std::uint32_t digi = min(first + item * gpu::itemStep(), static_cast<std::uint32_t>(digis.size) - 1);
      ranks[item] = links[digi];
      firsts[item] = firstOfModule[min(std::uint32_t{digis.module[digi]}, moduleCount - 1)];
    }
#pragma unroll
    for (unsigned item = 0; item < digisAtOnce; ++item) {
      const std::uint32_t digi = first + item * gpu::itemStep();
      if (digi < digis.size && ranks[item] != noRow)
        links[digi] = ranks[item] + static_cast<std::int32_t>(firsts[item]);
    }
  }
}

__global__ void __launch_bounds__(threads) placeClusters(DeviceClustering task, Scratch scratch) {
  const std::uint32_t event = blockIdx.y;
  if (event >= task.digis.events()) return;
  if (task.linksAreRead)
    placeLinks(task.digis.event(event), task.links.event(event).cluster, scratch.events[event].clusters);

  // The found clusters are in no order, so this event's range of them only shares out the work.
  const DeviceView<Clusters>& clusters = task.clusters;
  for (std::uint32_t index = clusters.begin(event) + gpu::firstItem(); index < clusters.end(event);
       index += gpu::itemStep()) {
    const FoundCluster found = gpu::readOnly(scratch.found[index]);
    const std::uint32_t row =
        clusters.begin(found.event) + scratch.events[found.event].clusters[found.module] + found.rank;
    clusters.module[row] = found.module;
    clusters.charge[row] = found.charge;
    clusters.least_row[row] = found.leastRow;
    clusters.greatest_row[row] = found.greatestRow;
    clusters.least_column[row] = found.leastColumn;
    clusters.greatest_column[row] = found.greatestColumn;
    clusters.balance_x[row] = found.balanceX;
    clusters.balance_y[row] = found.balanceY;
    clusters.eighths_x[row] = found.eighthsX;
    clusters.eighths_y[row] = found.eighthsY;
  }
}

}  // namespace

void findClusters(Stream& stream, const DeviceClustering& task) {
  const unsigned events = stream.maxEvents();
  const std::size_t eventWords = sizeof(EventCounts) / sizeof(std::uint32_t) * events;
  std::uint32_t* zeroed = stream.zeroedScratch<std::uint32_t>(eventWords + events + 1);
  const auto perDigi = [&] { return stream.scratch<std::uint32_t>(task.digis.room); };
  const Scratch scratch{reinterpret_cast<EventCounts*>(zeroed),
                        zeroed + eventWords,
                        zeroed + eventWords + events,
                        stream.scratch<FoundCluster>(task.room.rows),
                        {perDigi(), perDigi(), perDigi()}};

  const std::uint32_t digisPerEvent = task.digis.room / events;
  const dim3 digiBlocks(gpu::blocksFor(digisPerEvent, digisPerBlock), events);
  gpu::launch(stream, {digiBlocks, threads}, findModuleSpans, task, scratch);
  gpu::launch(stream, {{gpu::blocksFor(digisPerEvent, tile::tileDigis), events}, tile::threads}, clusterTiles, task,
              scratch);
  gpu::launch(stream, {events, threads}, scanModules, task, scratch);
  gpu::launch(stream, {digiBlocks, threads}, placeClusters, task, scratch);
}

}  // namespace penstock::pixel
