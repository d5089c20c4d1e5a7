// A counting sort of each event's hits into the cells of the grid.

#include "Plugins/Tracking/Finder/Cuda/FinderWork.cuh"

namespace penstock::tracking {
namespace {

constexpr unsigned rowWarps = 8;

// It also clears what later kernels add to.
__global__ void countCells(const __grid_constant__ FinderWork work) {
  const std::uint32_t event = blockIdx.y;
  if (event >= work.hits.events()) return;
  const Geometry geometry = *work.geometry;
  const std::uint32_t end = work.hits.end(event);
  for (std::uint32_t hit = work.hits.begin(event) + gpu::firstItem(); hit < end; hit += gpu::itemStep()) {
    work.links.track[hit] = noRow;
    work.taken[hit] = 0;
    work.bids[hit] = 0;
    work.startsTrack[hit] = 0;
    if (end - work.hits.begin(event) > mostEventHits || !isUsableHit(geometry, work.hits, hit)) {
      work.tallies[event].outcome = Outcome::BadHits;
      continue;
    }
    const Point point = work.points[hit] = pointOf(geometry, work.hits, hit);
    const std::uint32_t cell = cellOf(geometry, point);
    work.rankInCell[hit] = atomicAdd(work.cellsOf(event) + cell, 1);
    atomicAdd(work.freeHitsOf(event) + cell / gridColumns, 1);
  }
}

// One warp for each row of the grid.
__global__ void scanCells(const __grid_constant__ FinderWork work) {
  const std::uint32_t event = blockIdx.y;
  if (!work.isLive(event)) return;
  const std::uint32_t row = gpu::firstItem() / warpLanes;
  auto start = static_cast<std::uint32_t>(gpu::warpSumOfFirst(work.freeHitsOf(event), row));
  std::uint32_t* cells = work.cellsOf(event) + row * gridColumns;
  for (std::uint32_t column = laneNumber(); column < gridColumns; column += warpLanes) {
    const std::uint32_t count = cells[column];
    const std::uint32_t upToHere = inclusiveWarpSum(count);
    cells[column] = start + upToHere - count;
    start += __shfl_sync(allLanes, upToHere, warpLanes - 1);
  }
  if (row + 1 == work.layers * gridRows && laneNumber() == 0) cells[gridColumns] = start;
}

__global__ void placeSpots(const __grid_constant__ FinderWork work) {
  const std::uint32_t event = blockIdx.y;
  if (!work.isLive(event)) return;
  const std::uint32_t first = work.hits.begin(event);
  for (std::uint32_t hit = first + gpu::firstItem(); hit < work.hits.end(event); hit += gpu::itemStep()) {
    const Point& point = work.points[hit];
    work.spots[first + work.cellsOf(event)[cellOf(*work.geometry, point)] + work.rankInCell[hit]] = {point.at,
                                                                                                     hit - first};
  }
}

}  // namespace

void fillGrid(const Stream& stream, const FinderWork& work) {
  static_assert(gridRows % rowWarps == 0);
  gpu::launch(stream, work.overHits(stream), countCells, work);
  gpu::launch(stream, {dim3(work.layers * gridRows / rowWarps, stream.maxEvents()), rowWarps * warpLanes}, scanCells,
              work);
  gpu::launch(stream, work.overHits(stream), placeSpots, work);
}

}  // namespace penstock::tracking
