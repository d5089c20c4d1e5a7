#pragma once

// The field as the kernels compute in it. Arguments and results are canonical unless a comment says otherwise.

#include "Plugins/Poseidon/Cuda/CarryChain.h"

namespace penstock::poseidon::kernel {

inline constexpr int limbCount = 8;

template <int count>
struct Limbs {
  Limb limb[count];
};

// The bytes of a Node.
struct alignas(16) Number : Limbs<limbCount> {};

// A sum of products, modulo 2^544.
using LongNumber = Limbs<2 * limbCount + 1>;

PENSTOCK_POSEIDON_INLINE Number prime() {
  return {{{0x00000001, 0xffffffff, 0xfffe5bfe, 0x53bda402, 0x09a1d805, 0x3339d808, 0x299d7d48, 0x73eda753}}};
}

// 2^256 - p.
PENSTOCK_POSEIDON_INLINE Number negatedPrime() {
  return {{{0xffffffff, 0x00000000, 0x0001a401, 0xac425bfd, 0xf65e27fa, 0xccc627f7, 0xd66282b7, 0x8c1258ac}}};
}

// Of any integers, and modulo the size of their type.
template <class Integer>
PENSTOCK_POSEIDON_INLINE Integer plainSum(Integer a, const Integer& b) {
  CarryChain chain;
  PENSTOCK_POSEIDON_UNROLL
  for (unsigned i = 0; i < sizeof a / sizeof(Limb); ++i) a.limb[i] = chain.add(a.limb[i], b.limb[i]);
  return a;
}

// Minus one minus `a`.
template <class Integer>
PENSTOCK_POSEIDON_INLINE Integer complement(Integer a) {
  PENSTOCK_POSEIDON_UNROLL
  for (Limb& limb : a.limb) limb = ~limb;
  return a;
}

// For -p <= a < p. The top bit is the sign, since p < 2^255.
PENSTOCK_POSEIDON_INLINE Number lifted(const Number& a) {
  return a.limb[limbCount - 1] >> 31 != 0 ? plainSum(a, prime()) : a;
}

PENSTOCK_POSEIDON_INLINE Number add(const Number& a, const Number& b) {
  return lifted(plainSum(plainSum(a, b), negatedPrime()));
}

// A sum of products that is reduced once, at the end.
// The 64-bit products go into two arrays, by the parity of the limb where they start, so that each is added to an
// aligned pair of registers. The carry out of each row is counted in a third, so that it need not ripple upwards.
class Accumulator {
 public:
  Accumulator() = default;

  // Starts at 2^32 `constant`.
  PENSTOCK_POSEIDON_INLINE explicit Accumulator(const Number& constant) {
    PENSTOCK_POSEIDON_UNROLL
    for (int i = 0; i < limbCount; ++i) set(1, i + 1, constant.limb[i]);
  }

  // Starts at 2^32 `constant` + `start`.
  PENSTOCK_POSEIDON_INLINE Accumulator(const Number& constant, const LongNumber& start) : Accumulator(constant) {
    PENSTOCK_POSEIDON_UNROLL
    for (int i = 0; i < 2 * limbCount; ++i) set(0, i, start.limb[i]);
    carries_[2 * limbCount] = start.limb[2 * limbCount];
  }

  // Neither factor need be canonical.
  template <int count>
  PENSTOCK_POSEIDON_INLINE void addProduct(const Number& a, const Limbs<count>& b) {
    PENSTOCK_POSEIDON_UNROLL
    for (int i = 0; i < count; ++i) {
      addHalfRow({}, a, 0, b.limb[i], i);
      addHalfRow({}, a, 1, b.limb[i], i);
    }
  }

  // In 36 multiplications: each limb meets itself, and twice the limbs above it.
  PENSTOCK_POSEIDON_INLINE void addSquare(const Number& a) {
    Number factor = a;
    PENSTOCK_POSEIDON_UNROLL
    for (int i = 1; i < limbCount; ++i) factor.limb[i] = a.limb[i] << 1 | a.limb[i - 1] >> 31;
    PENSTOCK_POSEIDON_UNROLL
    for (int i = 0; i < limbCount; ++i) {
      factor.limb[i] = a.limb[i];
      if (i + 1 < limbCount) factor.limb[i + 1] = a.limb[i + 1] << 1;
      addHalfRow({}, factor, i, a.limb[i], i);
      addHalfRow({}, factor, i + 1, a.limb[i], i);
    }
  }

  PENSTOCK_POSEIDON_INLINE LongNumber total() const { return merged<LongNumber>(0); }

  // The sum over 2^(32 steps), modulo p, by Montgomery's reduction. The sum must be below 2^(32 steps) p.
  // As p = 1 modulo 2^32, a step clears its limb u by subtracting u p: it adds u (2^256 - p), and owes u 2^256.
  // The low limbs of 2^256 - p make 2^32 - 1, so a step takes only six multiplications.
  template <int steps>
  PENSTOCK_POSEIDON_INLINE Number reduced() {
    static_assert(steps <= limbCount + 1);
    Limb owed[steps + limbCount] = {};  // as a complement, by position
    ++carries_[limbCount];              // makes that complement a negation
    PENSTOCK_POSEIDON_UNROLL
    for (int i = 0; i < steps; ++i) {
      if (i == limbCount) {
        addLimb(i, carries_[i]);
        addLimb(i, owed[i]);
      }
      CarryChain chain;
      const Limb cleared = chain.add(get(0, i), get(1, i));
      set(i % 2, i + 1, chain.add(get(i % 2, i + 1), cleared));
      addHalfRow(chain, negatedPrime(), 2, cleared, i);
      addHalfRow({}, negatedPrime(), 3, cleared, i);
      owed[i + limbCount] = ~cleared;
    }
    Number debt;
    PENSTOCK_POSEIDON_UNROLL
    for (int i = 0; i < limbCount; ++i) debt.limb[i] = owed[steps + i];
    return lifted(plainSum(merged<Number>(steps), debt));
  }

 private:
  static constexpr int positions = 2 * limbCount + 2;

  // Adds `b` times every second limb of `a` from `first` on, moved up by `shift` limbs.
  PENSTOCK_POSEIDON_INLINE void addHalfRow(CarryChain chain, const Number& a, int first, Limb b, int shift) {
    PENSTOCK_POSEIDON_UNROLL
    for (int i = first % 2; i < limbCount; i += 2) {
      if (i >= first) chain.addProduct(sums_[(shift + i) % 2][(shift + i + 1) / 2], a.limb[i], b);
    }
    chain.addCarryTo(carries_[shift + limbCount + first % 2]);
  }

  PENSTOCK_POSEIDON_INLINE void addLimb(int position, Limb limb) {
    CarryChain chain;
    set(0, position, chain.add(get(0, position), limb));
    chain.addCarryTo(carries_[position + 1]);
  }

  PENSTOCK_POSEIDON_INLINE Limb get(int parity, int position) const {
    return limbOf(sums_[parity][(position + parity) / 2], (position + parity) % 2);
  }

  PENSTOCK_POSEIDON_INLINE void set(int parity, int position, Limb limb) {
    LimbPair& pair = sums_[parity][(position + parity) / 2];
    pair = (position + parity) % 2 == 0 ? pairOf(limb, limbOf(pair, 1)) : pairOf(limbOf(pair, 0), limb);
  }

  template <class Integer>
  PENSTOCK_POSEIDON_INLINE Integer merged(int first) const {
    Integer even;
    Integer odd;
    Integer carries;
    PENSTOCK_POSEIDON_UNROLL
    for (unsigned i = 0; i < sizeof even / sizeof(Limb); ++i) {
      even.limb[i] = get(0, first + i);
      odd.limb[i] = get(1, first + i);
      carries.limb[i] = carries_[first + i];
    }
    return plainSum(plainSum(even, odd), carries);
  }

  LimbPair sums_[2][positions / 2] = {};
  Limb carries_[positions] = {};
};

// a b / 2^256.
PENSTOCK_POSEIDON_INLINE Number multiply(const Number& a, const Number& b) {
  Accumulator product;
  product.addProduct(a, b);
  return product.reduced<limbCount>();
}

// a^2 / 2^256.
PENSTOCK_POSEIDON_INLINE Number square(const Number& a) {
  Accumulator product;
  product.addSquare(a);
  return product.reduced<limbCount>();
}

// a^5 / 2^1024.
PENSTOCK_POSEIDON_INLINE Number sBox(const Number& a) { return multiply(square(square(a)), a); }

}  // namespace penstock::poseidon::kernel
