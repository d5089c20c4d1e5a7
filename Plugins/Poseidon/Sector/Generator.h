#pragma once

#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

// Test inputs: any node can be made by itself.
struct Generator {
  static constexpr unsigned dataStream = 0;  // layer l is stream l
  static constexpr std::int64_t largestSeed = 65535;

  std::uint64_t seed = 1;
  std::uint64_t period = 0;  // the nodes after which a stream repeats; 0 for never
  bool nearModulus = false;  // values within 4 of 0 or p, in place of any below 2^254

  Node node(unsigned stream, std::uint64_t index) const;
  void fill(unsigned stream, std::uint64_t first, std::span<Node> nodes) const;
};

}  // namespace penstock::poseidon
