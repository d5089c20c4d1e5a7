#include "Plugins/Tracking/Automaton/Cpu/Ring.h"

#include <numeric>

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking {

void Ring::fill(std::span<const RingHit> hits) {
  makeRoom(hits.size(), hits_, z_, r_, phi_, sizes_);
  binStarts_.fill(0);
  for (std::size_t index = 0; index < hits.size(); ++index) {
    ++binStarts_[phiBinOf(hits[index].phi)];
    __builtin_prefetch(&hits_[index], 1);  // in order, which is quicker than as they are scattered there
  }
  std::partial_sum(binStarts_.begin(), binStarts_.end(), binStarts_.begin());
  for (const RingHit& hit : hits) hits_[--binStarts_[phiBinOf(hit.phi)]] = hit;
  HitRz farthest{};
  for (std::size_t place = 0; place < hits.size(); ++place) {
    const DoubletEnd end = DoubletEnd::of(hits_[place]);
    z_[place] = end.at.z;
    r_[place] = end.at.r;
    phi_[place] = end.phi;
    sizes_[place] = end.size;
    farthest = {std::max(farthest.z, fabsf(end.at.z)), std::max(farthest.r, end.at.r)};
  }
  farthest_ = farthest;
}

}  // namespace penstock::tracking
