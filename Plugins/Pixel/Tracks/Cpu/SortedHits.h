#pragma once

#include <array>
#include <vector>

#include "Plugins/Pixel/Tracks/Cpu/Groups.h"
#include "Plugins/Pixel/Tracks/Criteria.h"

namespace penstock::pixel::tracking {

// An event's hits by layer, then by bin of phi. A hit's `place` is its index here.
class SortedHits {
 public:
  struct Run {
    std::uint32_t begin;
    std::uint32_t end;
  };

  // False if the hits are unusable.
  [[nodiscard]] bool fill(const ConstView<Hits>& hits);

  Run layer(std::size_t number) const { return {rows_.start(number * phiBins), rows_.start((number + 1) * phiBins)}; }

  // The bins that reach within `halfWidth` of `phi`. The second run is empty unless the window wraps round.
  std::array<Run, 2> window(std::size_t layerNumber, std::int32_t phi, std::int32_t halfWidth) const {
    const std::uint32_t firstBin = phiBinOf(phi - halfWidth);
    const std::uint32_t lastBin = phiBinOf(phi + halfWidth);
    const std::uint32_t begin = rows_.start(layerNumber * phiBins + firstBin);
    const std::uint32_t end = rows_.start(layerNumber * phiBins + lastBin + 1);
    if (firstBin <= lastBin) return {{{begin, end}, {0, 0}}};
    return {{{begin, layer(layerNumber).end}, {layer(layerNumber).begin, end}}};
  }

  std::uint32_t row(std::size_t place) const { return rows_.items()[place]; }
  DoubletEnd operator[](std::size_t place) const { return {{z_[place], r_[place]}, phi_[place], size_[place]}; }

 private:
  Groups<std::uint32_t> rows_;
  std::vector<float> z_;
  std::vector<float> r_;
  std::vector<std::int32_t> phi_;
  std::vector<float> size_;
};

}  // namespace penstock::pixel::tracking
