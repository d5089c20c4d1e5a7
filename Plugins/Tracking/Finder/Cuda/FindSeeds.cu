#include "Plugins/Tracking/Finder/Cuda/FinderWork.cuh"

namespace penstock::tracking {
namespace {

constexpr unsigned judgeThreads = 128;

// One block for each layer of each event.
__global__ void __launch_bounds__(DeviceRings::fillThreads) ringFreeHits(const __grid_constant__ FinderWork work) {
  const std::uint32_t event = blockIdx.x;
  const std::uint32_t layer = blockIdx.y;
  if (!work.isLive(event)) return;
  if (layer == 0 && threadIdx.x == 0) work.tallies[event] = {0, 0, 0, Outcome::Done};
  const std::uint32_t first = work.hits.begin(event);
  const Spot* spots = work.spots + first;
  const Beam beam = work.geometry.setting[0].beam;
  work.rings.fill(
      event, first, layer, work.cellsOf(event)[layer * layerCells], work.cellsOf(event)[(layer + 1) * layerCells],
      [&](std::uint32_t place) { return work.taken[first + spots[place].row] == 0; },
      [&](std::uint32_t place) { return ringHitOf(beam, spots[place]).phi; },
      [&](std::uint32_t place) { return ringHitOf(beam, spots[place]); });
}

// A key pushes a lesser one down the ranks, so whatever the order of arrival they end up sorted.
__global__ void __launch_bounds__(judgeThreads)
    judgeSeeds(const __grid_constant__ FinderWork work, std::uint32_t pass, std::uint32_t ranks) {
  const std::uint32_t count = work.claimed(work.connectionRoom, work.counts[pass].connections);
  for (std::uint32_t index = gpu::firstItem(); index < count; index += gpu::itemStep()) {
    const FoundConnection found = work.connections[index];
    const std::uint32_t begin = work.hits.begin(found.event);
    const SeedHits hits{found.event, found.first - begin, found.middle - begin, found.last - begin};
    Atomic64 key = SeedKey::of(work.sceneOf(hits.event, pass), hits.first, hits.middle, hits.last).bits;
    Atomic64* best = work.bestSeeds + std::size_t{found.middle} * mostSeedsPerHit;
    for (std::uint32_t rank = 0; rank < ranks && key != 0; ++rank) key = min(key, atomicMax(best + rank, key));
  }
}

// In the order of the grid, so that a warp's seeds lie together and go much the same way.
__global__ void listSeeds(const __grid_constant__ FinderWork work, std::uint32_t pass, std::uint32_t ranks) {
  const std::uint32_t event = blockIdx.y;
  if (!work.isLive(event)) return;
  const std::uint32_t first = work.hits.begin(event);
  for (std::uint32_t place = first + gpu::firstItem(); place < work.hits.end(event); place += gpu::itemStep()) {
    const std::uint32_t row = work.spots[place].row;
    Atomic64* best = work.bestSeeds + std::size_t{first + row} * mostSeedsPerHit;
    for (std::uint32_t rank = 0; rank < ranks && best[rank] != 0; ++rank) {
      const SeedKey key{best[rank]};
      best[rank] = 0;
      work.seeds[appendTo(&work.counts[pass].seeds)] = {event, key.first(), row * mostSeedsPerHit + rank, key.last()};
    }
  }
}

}  // namespace

void findSeeds(Stream& stream, const FinderWork& work, const Pass& pass, std::uint32_t number) {
  gpu::launch(stream, {dim3(stream.maxEvents(), work.layers), DeviceRings::fillThreads}, ringFreeHits, work);
  findConnections(stream,
                  {pass.cuts, work.middles, pass.firstMiddle, pass.endMiddle, work.pairs, work.hits, work.rings,
                   work.tallies, work.connections, work.connectionRoom.rows, &work.counts[number].connections},
                  pass.pairs, work.hits.room / stream.maxEvents() / 4);
  gpu::launch(stream, {gpu::blocksFor(work.connectionRoom.rows, 4 * judgeThreads), judgeThreads}, judgeSeeds, work,
              number, pass.seedsPerHit);
  gpu::launch(stream, work.overHits(stream), listSeeds, work, number, pass.seedsPerHit);
}

}  // namespace penstock::tracking
