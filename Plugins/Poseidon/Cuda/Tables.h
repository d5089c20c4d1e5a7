#pragma once

#include <vector>

#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

// How a kernel computes the partial rounds. The digests are the same.
enum class Variant : std::uint8_t { Recurrence, Sparse };
inline constexpr Variant bothVariants[] = {Variant::Recurrence, Variant::Sparse};

// What a kernel must know to walk through its table.
struct TableLayout {
  Variant variant;
  unsigned width;
  unsigned partialRounds;
  unsigned integerLimbs;  // of an entry of the MDS matrix scaled to integers; 0 if two are too few
};

// The constants of one hash, in the order in which Permutation.h reads them.
struct KernelTable {
  TableLayout layout;
  std::vector<Node> nodes;
};

// Made at the first call for each arity and variant.
const KernelTable& kernelTableFor(std::size_t arity, Variant variant);

// The limbs that Montgomery's reduction removes from a dot product with field elements, and with small integers.
inline constexpr int dotSteps = 9;
inline constexpr int integerDotSteps = 2;

}  // namespace penstock::poseidon
