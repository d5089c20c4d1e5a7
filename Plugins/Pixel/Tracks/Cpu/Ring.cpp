#include "Plugins/Pixel/Tracks/Cpu/Ring.h"

#include <numeric>

#include "Plugins/Pixel/Tracks/Cpu/ListPassing.h"

namespace penstock::pixel::tracking {

void Ring::makeRoom(std::size_t hits) {
  const std::size_t room = hits + testBlock;
  if (rows_.size() >= room) return;
  for (auto* column : {&z_, &r_, &sizes_}) column->resize(room);
  for (auto* column : {&rows_, &keptBefore_}) column->resize(room);
  phi_.resize(room);
}

void Ring::set(std::size_t place, std::uint32_t hitRow, const DoubletEnd& hit) {
  rows_[place] = hitRow;
  z_[place] = hit.at.z;
  r_[place] = hit.at.r;
  phi_[place] = hit.phi;
  sizes_[place] = hit.size;
}

void Ring::fill(const ConstView<Hits>& hits, Run rows) {
  makeRoom(rows.end - rows.begin);
  binStarts_.fill(0);
  for (std::uint32_t hit = rows.begin; hit < rows.end; ++hit) ++binStarts_[phiBinOf(hits.iphi[hit])];
  std::partial_sum(binStarts_.begin(), binStarts_.end(), binStarts_.begin());
  for (std::uint32_t hit = rows.begin; hit < rows.end; ++hit) {
    set(--binStarts_[phiBinOf(hits.iphi[hit])], hit,
        {{hits.z[hit], hits.r[hit]}, hits.iphi[hit], static_cast<float>(hits.size_y[hit])});
  }
}

void Ring::fillWithInner(const Ring& layer, const LayerPair& pair) {
  makeRoom(layer.size());
  std::uint32_t kept = 0;
  for (std::uint32_t place = 0; place < layer.size(); ++place) {
    const DoubletEnd hit = layer[place];
    keptBefore_[place] = kept;
    set(kept, layer.row(place), hit);
    kept += mayBeInner(pair, hit) ? 1 : 0;
  }
  keptBefore_[layer.size()] = kept;
  for (std::size_t bin = 0; bin <= phiBins; ++bin) binStarts_[bin] = keptBefore_[layer.binStarts_[bin]];
}

bool sortIntoRings(const ConstView<Hits>& hits, LayerRings& rings) {
  if (hits.size > mostHits) return false;
  std::uint32_t hit = 0;
  for (std::uint32_t layer = 0; layer < layerCount; ++layer) {
    const std::uint32_t begin = hit;
    for (; hit < hits.size && hits.module[hit] < firstModuleOf(layer + 1); ++hit) {
      if (hits.module[hit] < firstModuleOf(layer)) return false;
      if (!isPlausibleHit(hits.x[hit], hits.y[hit], hits.z[hit], hits.r[hit])) return false;
    }
    rings[layer].fill(hits, {begin, hit});
  }
  return hit == hits.size;
}

}  // namespace penstock::pixel::tracking
