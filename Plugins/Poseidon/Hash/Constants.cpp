#include "Plugins/Poseidon/Hash/Constants.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bitset>
#include <mutex>
#include <utility>

#include "Framework/Error.h"

namespace penstock::poseidon {
namespace {

constexpr std::array<unsigned, arities.size()> partialRoundCounts{55, 56, 57, 57, 59, 59, 60};
constexpr unsigned fieldBits = 255;

// The self-shrinking Grain shift register that the round constants come from.
class Grain {
 public:
  Grain(unsigned width, unsigned partialRounds) {
    constexpr unsigned primeField = 1;
    constexpr unsigned sBoxCode = 1;  // as in neptune; most other libraries have 0
    const std::pair<unsigned, unsigned> fields[] = {{primeField, 2},  {sBoxCode, 4},       {fieldBits, 12}, {width, 12},
                                                    {fullRounds, 10}, {partialRounds, 10}, {~0U, 30}};
    for (const auto& [value, bits] : fields) {
      for (unsigned bit = bits; bit-- > 0;) push((value >> bit & 1) != 0);
    }
    for (int discarded = 0; discarded < 160; ++discarded) step();
  }

  Element nextElement() {
    while (true) {
      Node node{};
      for (unsigned bit = fieldBits; bit-- > 0;) node[bit / 64] |= std::uint64_t{nextBit()} << bit % 64;
      if (isCanonical(node)) return Element(node);
    }
  }

 private:
  void push(bool bit) { (bits_ >>= 1)[bits_.size() - 1] = bit; }
  bool step() {
    const bool bit = bits_[0] ^ bits_[13] ^ bits_[23] ^ bits_[38] ^ bits_[51] ^ bits_[62];
    push(bit);
    return bit;
  }
  bool nextBit() {
    while (!step()) step();
    return step();
  }

  std::bitset<80> bits_;
};

Matrix cauchyMatrix(unsigned width) {
  Vector entries;
  for (unsigned sum = 0; sum < 2 * width - 1; ++sum) entries.push_back(Element(sum + width).inverse());
  Matrix matrix;
  for (unsigned row = 0; row < width; ++row) matrix.emplace_back(entries.begin() + row, entries.begin() + row + width);
  return matrix;
}

// Moves each round's constants back through the matrix before them, until a partial round is left with only one.
void deriveKeys(Constants& constants) {
  const Matrix inverse = inverted(constants.mds);
  const Matrix& added = constants.roundConstants;
  const std::size_t partialRounds = constants.sparseRounds.size();
  constants.fullRoundKeys.assign(fullRounds, Vector(constants.width));
  for (unsigned round = 0; round + 1 < fullRounds; ++round) {
    constants.fullRoundKeys[round] = inverse * added[round + 1 + (round + 1 < roundsBeforePartial ? 0 : partialRounds)];
  }
  Vector& moved = constants.fullRoundKeys[roundsBeforePartial - 1];
  for (std::size_t round = partialRounds; round-- > 0;) {
    constants.sparseRounds[round].key = std::exchange(moved[0], Element());
    for (unsigned entry = 0; entry < constants.width; ++entry) {
      moved[entry] = moved[entry] + added[roundsBeforePartial + round][entry];
    }
    moved = inverse * moved;
  }
}

// Splits each partial round's matrix into a sparse one and one that leaves s[0] alone, and so can move a round back.
void deriveSparseMatrices(Constants& constants) {
  const auto tail = [](const Vector& vector) { return Vector(vector.begin() + 1, vector.end()); };
  Matrix block;
  for (unsigned row = 1; row < constants.width; ++row) block.push_back(tail(constants.mds[row]));
  // The block that moves back from the k-th last round is the k-th power of this symmetric one.
  const Matrix inverse = inverted(block);
  Vector row = tail(constants.mds[0]);
  Matrix rest(constants.mds.begin() + 1, constants.mds.end());
  for (auto round = constants.sparseRounds.rbegin(); round != constants.sparseRounds.rend(); ++round) {
    row = inverse * row;
    round->row = row;
    round->row.insert(round->row.begin(), constants.mds[0][0]);
    round->column = transposed(rest)[0];
    rest = block * rest;
  }
  constants.preSparse = rest;
  constants.preSparse.insert(constants.preSparse.begin(), constants.mds[0]);
}

Constants generateConstants(unsigned arity, unsigned partialRounds) {
  Constants constants;
  constants.width = arity + 1;
  constants.domainTag = Element((std::uint64_t{1} << arity) - 1);
  Grain grain(constants.width, partialRounds);
  constants.roundConstants.assign(fullRounds + partialRounds, Vector(constants.width));
  for (Vector& round : constants.roundConstants) std::ranges::generate(round, [&] { return grain.nextElement(); });
  constants.mds = cauchyMatrix(constants.width);
  constants.sparseRounds.resize(partialRounds);
  deriveKeys(constants);
  deriveSparseMatrices(constants);
  return constants;
}

}  // namespace

std::size_t indexOfArity(std::size_t arity) {
  const auto* const found = std::ranges::find(arities, arity);
  if (found == arities.end()) {
    throw Error(fmt::format("Poseidon has no arity {}; it takes {} inputs", arity, fmt::join(arities, ", ")));
  }
  return static_cast<std::size_t>(found - arities.begin());
}

const Constants& constantsFor(std::size_t arity) {
  static std::array<std::once_flag, arities.size()> generated;
  static std::array<Constants, arities.size()> constants;
  const std::size_t index = indexOfArity(arity);
  std::call_once(generated[index],
                 [&] { constants[index] = generateConstants(arities[index], partialRoundCounts[index]); });
  return constants[index];
}

}  // namespace penstock::poseidon
