#pragma once

#include "Plugins/Poseidon/Field/Matrix.h"
#include "Plugins/Poseidon/Hash/Arity.h"

namespace penstock::poseidon {

// A partial round: x = s[0]^5 + key; then s[0] = row . (x, s[1], ...) and s[i] += column[i - 1] x.
struct SparseRound {
  Element key;
  Vector row;
  Vector column;
};

struct Constants {
  unsigned width = 0;
  Element domainTag;

  // The hash as defined: each round adds its constants, applies the S-box and multiplies by `mds`.
  Matrix roundConstants;
  Matrix mds;

  // The same function with sparse partial rounds. It adds roundConstants[0] first, and keys after each S-box.
  Matrix fullRoundKeys;  // the last are zero
  Matrix preSparse;      // in place of `mds` in the round before the partial ones
  std::vector<SparseRound> sparseRounds;
};

// Generated at the first call for each arity. Throws Error for one that is not in `arities`.
const Constants& constantsFor(std::size_t arity);

}  // namespace penstock::poseidon
