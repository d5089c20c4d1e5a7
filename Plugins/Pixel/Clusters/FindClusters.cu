#include <cub/block/block_scan.cuh>

#include "Plugins/Pixel/Clusters/Tile.cuh"

namespace penstock::pixel {
namespace {

using tile::ModuleSpan;

constexpr unsigned threads = 256;
constexpr unsigned digisAtOnce = 4;
constexpr unsigned spanDigisAtOnce = 8;
constexpr unsigned keysAtOnce = 4;
constexpr unsigned clustersAtOnce = 2;
constexpr unsigned clustersPerBlock = clustersAtOnce * threads;
constexpr unsigned digisPerBlock = digisAtOnce * threads;
constexpr unsigned modulesPerThread = (moduleCount + threads - 1) / threads;

// One for each event, zeroed.
struct EventCounts {
  ModuleSpan spans[moduleCount];
  std::uint32_t clusters[moduleCount];  // first how many each module has, then where they start
};

struct Scratch {
  EventCounts* events;
  std::uint32_t* clustersOfEvent;
  std::uint32_t* foundCount;
  tile::FoundClusters found;
  std::uint32_t* sources;  // by row: the place among those found
  tile::GlobalLinks links;
};

__global__ void __launch_bounds__(threads) findModuleSpans(DeviceClustering task, Scratch scratch) {
  const std::uint32_t event = blockIdx.y;
  if (event >= task.digis.events()) return;
  const ConstView<Digis> digis = task.digis.event(event);
  ModuleSpan* spans = scratch.events[event].spans;
  const auto size = static_cast<std::uint32_t>(digis.size);
  // A run ends and the next starts before each digi, and after the last.
  for (std::uint32_t first = spanDigisAtOnce * gpu::firstItem(); first <= size;
       first += spanDigisAtOnce * gpu::itemStep()) {
    const auto moduleOf = [&](std::uint32_t digi) -> std::uint32_t {
      return digi < size ? gpu::readOnly(digis.module[digi]) : noModule;
    };
    std::uint32_t changes = 0;
#pragma unroll
    for (unsigned item = 0; item < spanDigisAtOnce; ++item)
      changes |= moduleOf(first + item - 1) != moduleOf(first + item) ? 1U << item : 0;
    for (; changes != 0; changes &= changes - 1) {
      const std::uint32_t digi = first + __ffs(changes) - 1;
      const std::uint32_t before = moduleOf(digi - 1);
      const std::uint32_t own = moduleOf(digi);
      if (before < moduleCount) atomicMax(&spans[before].end, digi);
      if (own < moduleCount) atomicMax(&spans[own].invertedFirst, ~digi);
    }
  }
}

__global__ void __launch_bounds__(tile::threads, gpu::residentBlocks(4, tile::threads))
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
__global__ void __launch_bounds__(threads) placeLinks(DeviceClustering task, Scratch scratch) {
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
      if (digi < digis.size && ranks[item] != noRow)
        links[digi] = ranks[item] + static_cast<std::int32_t>(firsts[item]);
    }
  }
}

// Tells each row where its cluster was found. A scattered store costs twice what a scattered load does, so the other
// columns are gathered.
__global__ void __launch_bounds__(threads) assignRows(DeviceClustering task, Scratch scratch) {
  const std::uint32_t count = *scratch.foundCount;
  const std::uint32_t first = blockIdx.x * threads * keysAtOnce + threadIdx.x;
  if ((task.digis.events() == 0) | (first >= count)) return;
  tile::FoundKey keys[keysAtOnce];
  std::uint32_t rows[keysAtOnce];
  for (unsigned item = 0; item < keysAtOnce; ++item)
    keys[item] = gpu::readOnly(scratch.found.keys[min(first + item * threads, count - 1)]);
  for (unsigned item = 0; item < keysAtOnce; ++item) {
    const tile::FoundKey& key = keys[item];
    rows[item] = task.clusters.begin(key.event) + scratch.events[key.event].clusters[key.module] + key.rank;
  }
#pragma unroll
  for (unsigned item = 0; item < keysAtOnce; ++item) {
    if (first + item * threads >= count) break;
    scratch.sources[rows[item]] = first + item * threads;
    task.clusters.module[rows[item]] = keys[item].module;
  }
}

__device__ void gatherShare(const DeviceView<Clusters>& clusters, const Scratch& scratch, std::uint32_t first,
                            std::uint32_t count) {
  std::uint32_t sources[clustersAtOnce];
  tile::FoundCharges charges[clustersAtOnce];
  tile::FoundExtent extents[clustersAtOnce];
  for (unsigned item = 0; item < clustersAtOnce; ++item)
    sources[item] = gpu::readOnly(scratch.sources[min(first + item * threads, count - 1)]);
  for (unsigned item = 0; item < clustersAtOnce; ++item) {
    charges[item] = gpu::loadWhole(scratch.found.charges[sources[item]]);
    extents[item] = gpu::loadWhole(scratch.found.extents[sources[item]]);
  }
#pragma unroll
  for (unsigned item = 0; item < clustersAtOnce; ++item) {
    const std::uint32_t row = first + item * threads;
    if (row >= count) break;
    clusters.charge[row] = charges[item].charge;
    clusters.least_row[row] = extents[item].leastRow;
    clusters.greatest_row[row] = extents[item].greatestRow;
    clusters.least_column[row] = extents[item].leastColumn;
    clusters.greatest_column[row] = extents[item].greatestColumn;
    clusters.balance_x[row] = charges[item].balanceX;
    clusters.balance_y[row] = charges[item].balanceY;
    clusters.eighths_x[row] = extents[item].eighthsX;
    clusters.eighths_y[row] = extents[item].eighthsY;
  }
}

// It starts at the end, since the clusters that were found last may still be in the cache.
__global__ void __launch_bounds__(threads) gatherClusters(DeviceClustering task, Scratch scratch) {
  if (task.digis.events() == 0) return;
  const std::uint32_t count = *scratch.foundCount;
  const std::uint32_t shares = (count + clustersPerBlock - 1) / clustersPerBlock;
#pragma unroll 1
  for (std::uint32_t share = blockIdx.x; share < shares; share += gridDim.x)
    gatherShare(task.clusters, scratch, (shares - 1 - share) * clustersPerBlock + threadIdx.x, count);
}

}  // namespace

void findClusters(Stream& stream, const DeviceClustering& task) {
  const unsigned events = stream.maxEvents();
  const std::size_t eventWords = sizeof(EventCounts) / sizeof(std::uint32_t) * events;
  std::uint32_t* zeroed = stream.zeroedScratch<std::uint32_t>(eventWords + events + 1);
  const auto perDigi = [&] { return stream.scratch<std::uint32_t>(task.digis.room); };
  const Scratch scratch{
      reinterpret_cast<EventCounts*>(zeroed),
      zeroed + eventWords,
      zeroed + eventWords + events,
      {stream.scratch<tile::FoundKey>(task.room.rows), stream.scratch<tile::FoundCharges>(task.room.rows),
       stream.scratch<tile::FoundExtent>(task.room.rows)},
      stream.scratch<std::uint32_t>(task.room.rows),
      {perDigi(), perDigi(), perDigi()}};

  const std::uint32_t digisPerEvent = task.digis.room / events;
  const dim3 digiBlocks(gpu::blocksFor(digisPerEvent, digisPerBlock), events);
  gpu::launch(stream, {{gpu::blocksFor(digisPerEvent, spanDigisAtOnce * threads), events}, threads}, findModuleSpans,
              task, scratch);
  gpu::launch(
      stream,
      {.blocks = {gpu::blocksFor(digisPerEvent, tile::tileDigis), events}, .threads = tile::threads, .isBulk = true},
      clusterTiles, task, scratch);
  gpu::launch(stream, {events, threads}, scanModules, task, scratch);
  gpu::launch(stream, {gpu::blocksFor(task.room.rows, keysAtOnce * threads), threads}, assignRows, task, scratch);
  gpu::launch(stream, {gpu::fewBlocks(gpu::blocksFor(task.room.rows, clustersPerBlock), 1), threads}, gatherClusters,
              task, scratch);
  if (task.linksAreRead) gpu::launch(stream, {digiBlocks, threads}, placeLinks, task, scratch);
}

}  // namespace penstock::pixel
