#include "Plugins/Pixel/Tracks/Cpu/SortedHits.h"

#include "Plugins/Pixel/Tracks/Cpu/Vectorised.h"

namespace penstock::pixel::tracking {
namespace {

bool areUsable(const ConstView<Hits>& hits) {
  if (hits.size > mostHits) return false;
  std::uint32_t layer = 0;
  for (std::size_t hit = 0; hit < hits.size; ++hit) {
    if (hits.module[hit] >= moduleCount || hits.module[hit] < firstModuleOf(layer)) return false;
    if (!isPlausibleHit(hits.x[hit], hits.y[hit], hits.z[hit], hits.r[hit])) return false;
    while (hits.module[hit] >= firstModuleOf(layer + 1)) ++layer;
  }
  return true;
}

}  // namespace

bool SortedHits::fill(const ConstView<Hits>& hits) {
  if (!areUsable(hits)) return false;
  rows_.fill(std::size_t{layerCount} * phiBins, [&](const auto& add) {
    std::uint32_t hit = 0;
    for (std::uint32_t number = 0; number < layerCount; ++number) {
      for (; hit < hits.size && hits.module[hit] < firstModuleOf(number + 1); ++hit) {
        add(number * phiBins + phiBinOf(hits.iphi[hit]), hit);
      }
    }
  });
  for (auto* column : {&z_, &r_, &size_}) column->resize(hits.size + testBlock);
  phi_.resize(hits.size + testBlock);
  for (std::size_t place = 0; place < hits.size; ++place) {
    const std::uint32_t hit = row(place);
    z_[place] = hits.z[hit];
    r_[place] = hits.r[hit];
    phi_[place] = hits.iphi[hit];
    size_[place] = hits.size_y[hit];
  }
  return true;
}

}  // namespace penstock::pixel::tracking
