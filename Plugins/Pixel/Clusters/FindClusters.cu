#include "Plugins/Pixel/Clusters/Tile.cuh"

namespace penstock::pixel {
namespace {

using tile::FoundCluster;
using tile::ModuleSpan;

constexpr unsigned threads = 256;
constexpr unsigned digisAtOnce = 4;
constexpr unsigned digisPerBlock = digisAtOnce * threads;
constexpr unsigned modulesPerThread = (moduleCount + threads - 1) / threads;
// As many as its threads allow.
#if __CUDA_ARCH__ == 750
constexpr unsigned tilesPerMultiprocessor = 1;
#elif __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000 || __CUDA_ARCH__ == 1030
constexpr unsigned tilesPerMultiprocessor = 3;
#else
constexpr unsigned tilesPerMultiprocessor = 2;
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
  tile::Links links;
};

__global__ void __launch_bounds__(threads) findModuleSpans(DeviceClustering task, Scratch scratch) {
  const std::uint32_t event = blockIdx.y;
  if (event >= task.digis.events()) return;
  const ConstView<Digis> digis = task.digis.event(event);
  std::int32_t* links = task.links.event(event).cluster;
  ModuleSpan* spans = scratch.events[event].spans;
  for (std::uint32_t digi = gpu::firstItem(); digi < digis.size; digi += gpu::itemStep()) {
    const std::uint32_t module = digis.module[digi];
    const bool startsRun = digi == 0 || digis.module[digi - 1] != module;
    const bool endsRun = digi + 1 == digis.size || digis.module[digi + 1] != module;
    links[digi] = noRow;
    if (module < moduleCount && startsRun) atomicMax(&spans[module].invertedFirst, ~digi);
    if (module < moduleCount && endsRun) atomicMax(&spans[module].end, digi + 1);
  }
}

__global__ void __launch_bounds__(tile::threads, tilesPerMultiprocessor)
    clusterTiles(DeviceClustering task, Scratch scratch) {
  __shared__ tile::Shared shared;
  const std::uint32_t event = blockIdx.y;
  if (event >= task.digis.events()) return;
  const std::uint32_t eventStart = task.digis.begin(event);
  const std::uint32_t eventSize = task.digis.end(event) - eventStart;
  EventCounts& counts = scratch.events[event];

  for (std::uint32_t start = blockIdx.x * tile::tileDigis; start < eventSize; start += gridDim.x * tile::tileDigis) {
    const std::uint32_t row = eventStart + start;
    const auto digis = task.digis.fromRow(row);
    if (threadIdx.x == 0) shared.end = start;
    __syncthreads();
    for (std::uint32_t bucket = threadIdx.x; bucket < tile::buckets; bucket += tile::threads)
      shared.heads[bucket] = tile::none;
    for (std::uint32_t digi = threadIdx.x; digi < tile::tileDigis; digi += tile::threads) {
      shared.clustersOfModule[digi] = 0;
      if (start + digi >= eventSize || digis.module[digi] >= moduleCount) continue;
      const ModuleSpan span = counts.spans[digis.module[digi]];
      if (span.first() == start + digi) atomicMax(&shared.end, span.end);
    }
    __syncthreads();

    const tile::Tile work{digis,
                          task.links.cluster + row,
                          event,
                          start,
                          shared.end - start,
                          counts.spans,
                          task.cuts,
                          scratch.found,
                          task.room.rows,
                          scratch.foundCount,
                          scratch.clustersOfEvent + event};
    if (work.size <= tile::sharedDigis) {
      tile::cluster(work, tile::InSharedMemory(shared), shared);
    } else {
      tile::cluster(
          work,
          tile::InGlobalMemory{{scratch.links.parents + row, scratch.links.next + row, scratch.links.groups + row}},
          shared);
    }
    for (std::uint32_t digi = threadIdx.x; digi < tile::tileDigis; digi += tile::threads) {
      if (shared.clustersOfModule[digi] != 0) counts.clusters[digis.module[digi]] = shared.clustersOfModule[digi];
    }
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

__global__ void __launch_bounds__(threads) placeClusters(DeviceClustering task, Scratch scratch) {
  const std::uint32_t event = blockIdx.y;
  if (event >= task.digis.events()) return;
  const ConstView<Digis> digis = task.digis.event(event);
  std::int32_t* links = task.links.event(event).cluster;
  const std::uint32_t* firstOfModule = scratch.events[event].clusters;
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
      if (digi >= digis.size) break;
      if (ranks[item] != noRow) {
        links[digi] = ranks[item] + static_cast<std::int32_t>(firsts[item]);
      } else if (isStray(digis, digi)) {  // the tiles have left it out
        task.strayDigi.raise(event);
      }
    }
  }

  // The found clusters are in no order, so this event's range of them only shares out the work.
  const DeviceView<Clusters>& clusters = task.clusters;
  for (std::uint32_t index = clusters.begin(event) + gpu::firstItem(); index < clusters.end(event);
       index += gpu::itemStep()) {
    const FoundCluster found = scratch.found[index];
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
