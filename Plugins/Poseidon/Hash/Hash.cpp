#include "Plugins/Poseidon/Hash/Hash.h"

#include "Plugins/Poseidon/Hash/Constants.h"

namespace penstock::poseidon {
namespace {

Element fifthPower(const Element& base) {
  const Element square = base * base;
  return square * square * base;
}

}  // namespace

Node hash(std::span<const Node> inputs) {
  const Constants& constants = constantsFor(inputs.size());
  const unsigned width = constants.width;
  std::array<Element, maxWidth> state;
  std::array<Element, maxWidth> boxed;
  for (unsigned entry = 0; entry < width; ++entry) {
    state[entry] = constants.roundConstants[0][entry] + (entry == 0 ? constants.domainTag : Element(inputs[entry - 1]));
  }
  for (unsigned round = 0;; ++round) {
    for (unsigned entry = 0; entry < width; ++entry) {
      boxed[entry] = fifthPower(state[entry]) + constants.fullRoundKeys[round][entry];
    }
    if (round + 1 == fullRounds) return dot(constants.mds[1], boxed).node();

    const bool partialRoundsFollow = round + 1 == roundsBeforePartial;
    const Matrix& matrix = partialRoundsFollow ? constants.preSparse : constants.mds;
    for (unsigned entry = 0; entry < width; ++entry) state[entry] = dot(matrix[entry], boxed);
    if (!partialRoundsFollow) continue;

    for (const SparseRound& sparse : constants.sparseRounds) {
      const Element first = state[0] = fifthPower(state[0]) + sparse.key;
      state[0] = dot(sparse.row, state);
      for (unsigned entry = 1; entry < width; ++entry) state[entry] = state[entry] + sparse.column[entry - 1] * first;
    }
  }
}

}  // namespace penstock::poseidon
