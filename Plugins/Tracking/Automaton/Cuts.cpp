#include "Plugins/Tracking/Automaton/Cuts.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Error.h"

namespace penstock::tracking {

void PairTables::add(std::span<const LayerPair> listed, std::span<const float> maxKinks) {
  const auto append = [&](std::uint16_t LayerPair::*end, std::uint32_t layer) {
    std::ranges::copy_if(listed, std::back_inserter(pairs), [&](const LayerPair& pair) { return pair.*end == layer; });
    return static_cast<std::uint32_t>(pairs.size());
  };
  for (std::uint32_t layer = 0; layer < maxKinks.size(); ++layer) {
    const auto first = static_cast<std::uint32_t>(pairs.size());
    const MiddleLayer middle{layer, first, append(&LayerPair::outer, layer), append(&LayerPair::inner, layer),
                             maxKinks[layer]};
    if (middle.firstOutward == first || middle.end == middle.firstOutward) {
      pairs.resize(first);
    } else if (middle.end - first > MiddleLayer::mostPairs) {
      throw UsageError(
          fmt::format("a layer is in {} pairs, and the limit is {}", middle.end - first, MiddleLayer::mostPairs));
    } else {
      middles.push_back(middle);
    }
  }
}

}  // namespace penstock::tracking
