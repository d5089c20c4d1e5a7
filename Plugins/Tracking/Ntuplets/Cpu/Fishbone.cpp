#include "Plugins/Tracking/Ntuplets/Cpu/Fishbone.h"

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking::ntuplets {

void FishboneRemover::removeAt(float leastCosineSquared, const ConstView<Hits>& hits, std::uint32_t outer) {
  const std::span<const Rib> ribs = byOuterHit_[outer];
  if (bones_.size() < ribs.size()) bones_.resize(ribs.size());
  for (std::size_t later = 0; later < ribs.size(); ++later) {
    const std::uint32_t inner = ribs[later].innerHit;
    bones_[later] = {hits.x[inner] - hits.x[outer], hits.y[inner] - hits.y[outer], hits.z[inner] - hits.z[outer]};
  }
  for (std::size_t earlier = 0; earlier + 1 < ribs.size(); ++earlier) {
    const Bone bone = bones_[earlier];
    for (std::size_t later = earlier + 1; later < ribs.size(); ++later) {
      if (!areParallel(leastCosineSquared, bone, bones_[later])) continue;
      if (hits.module[ribs[earlier].innerHit] == hits.module[ribs[later].innerHit]) continue;
      if (bone.lengthSquared() > bones_[later].lengthSquared()) {
        removed_[ribs[earlier].doublet] = 1;
        break;
      }
      removed_[ribs[later].doublet] = 1;
    }
  }
}

std::span<const std::uint8_t> FishboneRemover::run(float leastCosineSquared, const ConstView<Hits>& hits,
                                                   std::span<const DoubletKey> doublets) {
  byOuterHit_.fill(hits.size, [&](const auto& add) {
    for (std::uint32_t doublet = 0; doublet < doublets.size(); ++doublet) {
      add(doublets[doublet].outer(), Rib{doublets[doublet].inner(), doublet});
    }
  });
  makeRoom(hits.size, sharedHits_);
  std::size_t count = 0;
  for (std::uint32_t hit = 0; hit < hits.size; ++hit) {
    sharedHits_[count] = hit;
    count += byOuterHit_[hit].size() > 1 ? 1 : 0;
  }
  removed_.assign(doublets.size(), 0);
  for (const std::uint32_t hit : std::span(sharedHits_).first(count)) removeAt(leastCosineSquared, hits, hit);
  return removed_;
}

}  // namespace penstock::tracking::ntuplets
