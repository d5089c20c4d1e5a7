#pragma once

// One hash by one thread. No loop over the state is unrolled, so one small kernel serves every arity.

#include "Plugins/Poseidon/Cuda/Arithmetic.h"
#include "Plugins/Poseidon/Cuda/Tables.h"
#include "Plugins/Poseidon/Hash/Arity.h"

namespace penstock::poseidon::kernel {

struct alignas(16) HalfNumber : Limbs<limbCount / 2> {};

// A thread's state in shared memory. The halves of `threads` threads lie side by side, which avoids bank conflicts.
class State {
 public:
  PENSTOCK_POSEIDON_INLINE State(HalfNumber* first, unsigned threads) : first_(first), threads_(threads) {}

  PENSTOCK_POSEIDON_INLINE Number operator[](unsigned entry) const {
    const HalfNumber halves[] = {first_[2 * entry * threads_], first_[(2 * entry + 1) * threads_]};
    Number number;
    PENSTOCK_POSEIDON_UNROLL
    for (int i = 0; i < limbCount; ++i) number.limb[i] = halves[i / 4].limb[i % 4];
    return number;
  }

  PENSTOCK_POSEIDON_INLINE void set(unsigned entry, const Number& number) const {
    HalfNumber halves[2];
    PENSTOCK_POSEIDON_UNROLL
    for (int i = 0; i < limbCount; ++i) halves[i / 4].limb[i % 4] = number.limb[i];
    first_[2 * entry * threads_] = halves[0];
    first_[(2 * entry + 1) * threads_] = halves[1];
  }

 private:
  HalfNumber* first_;
  unsigned threads_;
};

template <Variant variant>
class Permutation {
 public:
  // `mixed` has room for the state, and takes each matrix product while its input is still needed.
  PENSTOCK_POSEIDON_INLINE Permutation(const TableLayout& layout, const Number* table, State state, Number* mixed)
      : layout_(layout), width_(layout.width), next_(table), state_(state), mixed_(mixed) {}

  PENSTOCK_POSEIDON_INLINE Number hash(const Number* inputs, std::size_t inputStride) {
    const Number* const integers = take(layout_.integerLimbs == 0 ? 0 : 2 * width_ - 1);
    mixed_[0] = *take(1);
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned entry = 1; entry < width_; ++entry) mixed_[entry] = add(inputs[(entry - 1) * inputStride], *take(1));

    PENSTOCK_POSEIDON_ROLLED
    for (unsigned round = 1; round <= fullRounds; ++round) {
      PENSTOCK_POSEIDON_ROLLED
      for (unsigned entry = 0; entry < width_; ++entry) state_.set(entry, sBox(mixed_[entry]));

      if (round == roundsBeforePartial || round == fullRounds || layout_.integerLimbs == 0) {
        multiplyByMatrix(round == fullRounds ? 1 : width_);
      } else if (layout_.integerLimbs == 1) {
        multiplyByIntegers<1>(integers);
      } else {
        multiplyByIntegers<2>(integers);
      }
      if (round == roundsBeforePartial) partialRounds();
    }
    return mixed_[0];
  }

 private:
  PENSTOCK_POSEIDON_INLINE const Number* take(unsigned count) {
    next_ += count;
    return next_ - count;
  }

  // The recurrence shifts the state by moving its start round a ring.
  PENSTOCK_POSEIDON_INLINE Number at(unsigned entry) const {
    const unsigned place = start_ + entry;
    return state_[place < width_ ? place : place - width_];
  }

  // The complement of s[0] s[1] + s[2] s[3] + ... In a state of odd width, s[0] stays single.
  PENSTOCK_POSEIDON_INLINE LongNumber statePairs(unsigned first, unsigned end) const {
    Accumulator sum;
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned entry = first; entry < end; entry += 2) sum.addProduct(at(entry), at(entry + 1));
    return complement(sum.total());
  }

  // Winograd's dot product: (a + t)(b + s) = a s + b t + a b + s t. That is one multiplication for two terms, as the
  // table knows the sum of the a b, and all rows share the sum of the s t.
  PENSTOCK_POSEIDON_INLINE Number pairedDot(const Number* row, const Number& start, const LongNumber& pairs,
                                            bool withSingle) const {
    Accumulator sum(start, pairs);
    if (withSingle && width_ % 2 != 0) sum.addProduct(at(0), Number(row[0]));
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned entry = width_ % 2; entry < width_; entry += 2) {
      const Number left = plainSum(at(entry + 1), Number(row[entry]));
      sum.addProduct(left, plainSum(at(entry), Number(row[entry + 1])));
    }
    return sum.reduced<dotSteps>();
  }

  PENSTOCK_POSEIDON_INLINE void multiplyByMatrix(unsigned rows) {
    const LongNumber pairs = statePairs(width_ % 2, width_);
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned row = 0; row < rows; ++row) {
      const Number* const coefficients = take(width_ + 1);
      mixed_[row] = pairedDot(coefficients, Number(coefficients[width_]), pairs, true);
    }
  }

  // The MDS matrix times its common denominator has entries of a limb or two, which depend only on row + column.
  template <int limbs>
  PENSTOCK_POSEIDON_INLINE void multiplyByIntegers(const Number* integers) {
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned row = 0; row < width_; ++row) {
      Accumulator sum(Number(*take(1)));
      PENSTOCK_POSEIDON_ROLLED
      for (unsigned entry = 0; entry < width_; ++entry) {
        Limbs<limbs> integer;
        PENSTOCK_POSEIDON_UNROLL
        for (int i = 0; i < limbs; ++i) integer.limb[i] = integers[row + entry].limb[i];
        sum.addProduct(state_[entry], integer);
      }
      mixed_[row] = sum.reduced<integerDotSteps>();
    }
  }

  PENSTOCK_POSEIDON_INLINE void partialRounds() {
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned entry = 0; entry < width_; ++entry) state_.set(entry, mixed_[entry]);
    if constexpr (variant == Variant::Recurrence) {
      recurrenceRounds();
    } else {
      sparseRounds();
    }
  }

  PENSTOCK_POSEIDON_INLINE void sparseRounds() {
    Number first = state_[0];
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned round = 0; round < layout_.partialRounds; ++round) {
      const Number boxed = add(sBox(first), Number(*take(1)));
      const Number* const row = take(width_);
      const Number* const column = take(width_ - 1);
      Accumulator sum;
      sum.addProduct(boxed, Number(row[0]));
      PENSTOCK_POSEIDON_ROLLED
      for (unsigned entry = 1; entry < width_; ++entry) {
        const Number value = state_[entry];
        sum.addProduct(value, Number(row[entry]));
        state_.set(entry, add(value, multiply(boxed, Number(column[entry - 1]))));
      }
      first = sum.reduced<dotSteps>();
    }
    mixed_[0] = first;
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned entry = 1; entry < width_; ++entry) mixed_[entry] = state_[entry];
  }

  // Each round drops the oldest entry and appends feedback . s + (output . s)^5 + key. The feedback ignores s[0].
  // Entries pair up as they did two rounds before, so each of two sums of pairs only loses one term and gains one.
  PENSTOCK_POSEIDON_INLINE void recurrenceRounds() {
    const Number* const output = take(width_ + 1);
    const Number* const feedback = take(width_);
    const unsigned single = width_ % 2;
    LongNumber pairs = statePairs(single, width_);
    LongNumber nextPairs = statePairs(single + 1, width_ - 1);
    PENSTOCK_POSEIDON_ROLLED
    for (unsigned round = 0; round < layout_.partialRounds; ++round) {
      const Number boxed = sBox(pairedDot(output, Number(output[width_]), pairs, true));
      const Number newest = add(boxed, pairedDot(feedback, Number(*take(1)), pairs, false));
      const LongNumber kept = plusProduct(pairs, at(single), at(single + 1));
      pairs = complement(plusProduct(complement(nextPairs), at(width_ - 1), newest));
      nextPairs = kept;
      state_.set(start_, newest);
      start_ = start_ + 1 < width_ ? start_ + 1 : 0;
    }
    multiplyByMatrix(width_);
    start_ = 0;
  }

  PENSTOCK_POSEIDON_INLINE static LongNumber plusProduct(const LongNumber& start, const Number& a, const Number& b) {
    Accumulator sum(Number{}, start);
    sum.addProduct(a, b);
    return sum.total();
  }

  const TableLayout layout_;
  const unsigned width_;
  const Number* next_;
  const State state_;
  Number* const mixed_;
  unsigned start_ = 0;
};

}  // namespace penstock::poseidon::kernel
