// One thread for each seed. The two halves are two kernels, so that the seeds that fail leave no idle lanes.

#include "Plugins/Tracking/Finder/Cuda/FinderWork.cuh"

namespace penstock::tracking {
namespace {

constexpr unsigned followThreads = 64;

__global__ void __launch_bounds__(followThreads, 8)
    followInwards(const __grid_constant__ FinderWork work, std::uint32_t pass) {
  const std::uint32_t count = work.hits.events() == 0 ? 0 : work.counts[pass].seeds;
  for (std::uint32_t index = gpu::firstItem(); index < count; index += gpu::itemStep()) {
    const SeedHits hits = work.seeds[index];
    const Scene scene = work.sceneOf(hits.event, pass);
    GrownStem grown{{}, hits.event, hits.middle};
    if (!Follower(scene).inwards(hits.first, hits.middle / mostSeedsPerHit, hits.last, grown.stem)) continue;
    const Atomic64 place = appendTo(&work.counts[pass].stems);
    if (place < work.candidateRoom.rows) work.stems[place] = grown;
  }
}

__global__ void __launch_bounds__(followThreads, 8)
    followOutwards(const __grid_constant__ FinderWork work, std::uint32_t pass) {
  const std::uint32_t index = gpu::firstItem();
  if (index >= work.claimed(work.candidateRoom, work.counts[pass].stems)) return;
  const GrownStem& grown = work.stems[index];
  const Scene scene = work.sceneOf(grown.event, pass);
  Follower(scene).outwards(grown.stem, work.candidates[index]);
  work.candidates[index].seed = grown.seed;
}

}  // namespace

void followSeeds(const Stream& stream, const FinderWork& work, std::uint32_t number) {
  const gpu::Shape shape{
      .blocks = gpu::blocksFor(work.candidateRoom.rows, followThreads), .threads = followThreads, .isBulk = true};
  gpu::launch(stream, shape, followInwards, work, number);
  gpu::launch(stream, shape, followOutwards, work, number);
}

}  // namespace penstock::tracking
