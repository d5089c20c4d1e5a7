#include "Plugins/Poseidon/Field/Element.h"

namespace penstock::poseidon {
namespace {

constexpr Node twoTo512{0xc999e990f3f29c6d, 0x2b6cedcb87925c23, 0x05d314967254398f, 0x0748d9d99f59ff11};
constexpr std::uint64_t negatedInverseOfModulus = 0xfffffffeffffffff;  // modulo 2^64

// Returns the borrow.
inline bool subtractWords(Node& from, const Node& amount) {
  bool borrow = false;
  for (std::size_t word = 0; word < from.size(); ++word) {
    const bool first = __builtin_sub_overflow(from[word], amount[word], &from[word]);
    borrow = __builtin_sub_overflow(from[word], std::uint64_t{borrow}, &from[word]) | first;
  }
  return borrow;
}

inline Node addWords(Node sum, const Node& amount) {
  std::uint64_t carry = 0;
  for (std::size_t word = 0; word < sum.size(); ++word) sum[word] = multiplyAdd(sum[word], 1, amount[word], carry);
  return sum;
}

// Without a branch, which random values would mispredict.
inline Node differenceModulo(Node a, const Node& b) {
  const std::uint64_t mask = -std::uint64_t{subtractWords(a, b)};
  return addWords(a, {modulus[0] & mask, modulus[1] & mask, modulus[2] & mask, modulus[3] & mask});
}

// The sum of one column of a long multiplication.
struct ColumnSum {
  __uint128_t low = 0;
  std::uint64_t high = 0;

  void add(std::uint64_t a, std::uint64_t b) { high += __builtin_add_overflow(low, __uint128_t{a} * b, &low); }
  std::uint64_t takeWord() {
    const auto word = static_cast<std::uint64_t>(low);
    low = low >> 64 | __uint128_t{high} << 64;
    high = 0;
    return word;
  }
};

// Montgomery's reduction, column by column, of a sum of products: `addProducts(i, j)` adds those of words i and j.
// Returns the low 256 bits of the result, and leaves the rest in `sum`.
template <class AddProducts>
inline Node reduceColumns(ColumnSum& sum, AddProducts addProducts) {
  Node multiple{};
  Node result{};
#pragma GCC unroll 8
  for (std::size_t column = 0; column < 8; ++column) {
#pragma GCC unroll 4
    for (std::size_t word = 0; word < 4; ++word) {
      if (word > column || column - word >= 4) continue;
      addProducts(word, column - word);
      if (word == column) multiple[word] = static_cast<std::uint64_t>(sum.low) * negatedInverseOfModulus;
      sum.add(multiple[word], modulus[column - word]);
    }
    result[column % 4] = sum.takeWord();
  }
  return result;
}

}  // namespace

Node addModulo(const Node& a, const Node& b) { return differenceModulo(addWords(a, b), modulus); }
Node subtractModulo(const Node& a, const Node& b) { return differenceModulo(a, b); }

Element::Element(const Node& canonical) : Element(held(canonical) * held(twoTo512)) {}

Node Element::node() const { return (*this * held({1})).words_; }

Element operator*(const Element& a, const Element& b) {
  ColumnSum sum;
  const Node result = reduceColumns(sum, [&](std::size_t i, std::size_t j) { sum.add(a.words_[i], b.words_[j]); });
  return Element::held(differenceModulo(result, modulus));
}

Element dot(std::span<const Element> a, std::span<const Element> b) {
  ColumnSum sum;
  Node result = reduceColumns(sum, [&](std::size_t i, std::size_t j) {
    for (std::size_t term = 0; term < a.size(); ++term) sum.add(a[term].words_[i], b[term].words_[j]);
  });
  for (std::uint64_t top = sum.takeWord(); top != 0 || !isCanonical(result);) top -= subtractWords(result, modulus);
  return Element::held(result);
}

Element Element::power(const Node& exponent) const {
  Element result(1);
  for (std::size_t bit = 256; bit-- > 0;) {
    result = result * result;
    if ((exponent[bit / 64] >> bit % 64 & 1) != 0) result = result * *this;
  }
  return result;
}

Element Element::inverse() const { return power(subtractModulo({}, {2})); }

}  // namespace penstock::poseidon
