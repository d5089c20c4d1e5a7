#include "Plugins/Tracking/Automaton/Cpu/Ring.h"

#include <numeric>

#include "Plugins/Tracking/Automaton/Cpu/ListPassing.h"

namespace penstock::tracking {

void Ring::makeRoom(std::size_t hits) {
  const std::size_t room = hits + testBlock;
  if (hits_.size() >= room) return;
  for (auto* column : {&z_, &r_, &sizes_}) column->resize(room);
  hits_.resize(room);
  keptBefore_.resize(room);
  phi_.resize(room);
}

void Ring::set(std::size_t place, const RingHit& hit) {
  hits_[place] = hit;
  z_[place] = hit.rz.z;
  r_[place] = hit.rz.r;
  phi_[place] = hit.phi;
  sizes_[place] = hit.size;
}

void Ring::fill(std::span<const RingHit> hits) {
  makeRoom(hits.size());
  binStarts_.fill(0);
  for (const RingHit& hit : hits) ++binStarts_[phiBinOf(hit.phi)];
  std::partial_sum(binStarts_.begin(), binStarts_.end(), binStarts_.begin());
  for (const RingHit& hit : hits) set(--binStarts_[phiBinOf(hit.phi)], hit);
}

void Ring::fillWithInner(const Ring& layer, const LayerPair& pair) {
  makeRoom(layer.size());
  std::uint32_t kept = 0;
  for (std::uint32_t place = 0; place < layer.size(); ++place) {
    keptBefore_[place] = kept;
    set(kept, layer.hit(place));
    kept += mayBeInner(pair, layer[place]) ? 1 : 0;
  }
  keptBefore_[layer.size()] = kept;
  for (std::size_t bin = 0; bin <= phiBins; ++bin) binStarts_[bin] = keptBefore_[layer.binStarts_[bin]];
}

}  // namespace penstock::tracking
