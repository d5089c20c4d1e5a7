#pragma once

#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

// The low word of a b + c + carry. The high word becomes the carry.
inline std::uint64_t multiplyAdd(std::uint64_t a, std::uint64_t b, std::uint64_t c, std::uint64_t& carry) {
  const __uint128_t sum = __uint128_t{a} * b + c + carry;
  carry = static_cast<std::uint64_t>(sum >> 64);
  return static_cast<std::uint64_t>(sum);
}

// Of canonical nodes. They hold in Montgomery form too.
Node addModulo(const Node& a, const Node& b);
Node subtractModulo(const Node& a, const Node& b);

// An element of the field on the CPU, held in Montgomery form: times 2^256.
class Element {
 public:
  Element() = default;
  explicit Element(std::uint64_t integer) : Element(Node{integer}) {}
  explicit Element(const Node& canonical);

  Node node() const;
  Element power(const Node& exponent) const;
  // Zero for zero.
  Element inverse() const;

  friend Element operator+(const Element& a, const Element& b) { return held(addModulo(a.words_, b.words_)); }
  friend Element operator-(const Element& a, const Element& b) { return held(subtractModulo(a.words_, b.words_)); }
  friend Element operator*(const Element& a, const Element& b);
  // With one reduction for the whole sum. `b` is at least as long as `a`.
  friend Element dot(std::span<const Element> a, std::span<const Element> b);
  bool operator==(const Element&) const = default;

 private:
  static Element held(const Node& words) {
    Element element;
    element.words_ = words;
    return element;
  }

  Node words_{};
};

Element dot(std::span<const Element> a, std::span<const Element> b);

}  // namespace penstock::poseidon
