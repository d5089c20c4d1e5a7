#include "Plugins/Tracking/Ntuplets/Cpu/Fishbone.h"

namespace penstock::tracking::ntuplets {

void removeFishbones(float leastCosineSquared, const ConstView<Hits>& hits, std::span<DoubletGraph::Doublet> doublets) {
  const auto boneOf = [&](DoubletKey key) {
    const std::uint32_t inner = key.inner();
    const std::uint32_t outer = key.outer();
    return Bone{hits.x[inner] - hits.x[outer], hits.y[inner] - hits.y[outer], hits.z[inner] - hits.z[outer]};
  };
  for (auto earlier = doublets.begin(); earlier != doublets.end(); ++earlier) {
    const Bone bone = boneOf(earlier->key);
    for (auto later = earlier + 1; later != doublets.end() && later->key.outer() == earlier->key.outer(); ++later) {
      const Bone laterBone = boneOf(later->key);
      if (!areParallel(leastCosineSquared, bone, laterBone)) continue;
      if (hits.module[earlier->key.inner()] == hits.module[later->key.inner()]) continue;
      if (bone.lengthSquared() > laterBone.lengthSquared()) {
        earlier->removed = true;
        break;
      }
      later->removed = true;
    }
  }
}

}  // namespace penstock::tracking::ntuplets
