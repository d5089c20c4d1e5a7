#pragma once

// An expression as instructions for a stack of doubles, and what each instruction means on either back end. Every
// operation is one that IEEE 754 rounds exactly, and each is a step of its own, so no compiler can fuse two.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "Framework/Portable.h"

namespace penstock::expression {

inline constexpr std::uint32_t mostPending = 64;  // values on the stack
inline constexpr std::uint32_t mostCollections = 32;
inline constexpr std::uint32_t mostColumnsRead = 128;
inline constexpr std::uint32_t mostTerms = 4096;

inline constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

enum class Op : std::uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Least,
  Greatest,
  Less,
  LessOrEqual,
  Greater,
  GreaterOrEqual,
  Equal,
  Unequal,
  And,
  Or,
  Negate,
  Absolute,
  Root,
  Not,
  // The leaves, which push a value. All but the first have an index.
  Constant,
  Column,
  Term,
  // Only the host knows these.
  Decision,
  Formula,
  Field,
  Prescale
};

struct Instruction {
  Op op;
  bool pops = false;  // its left operand; otherwise that is the top, and the right one is the constant
  std::uint32_t index = 0;
  double constant = 0;

  PENSTOCK_HOST_DEVICE bool isLeaf() const { return op >= Op::Constant; }
  bool operator==(const Instruction&) const = default;
};

// Some instructions of a program.
struct Extent {
  std::uint32_t first;
  std::uint32_t end;
};

// One number for each event: a value of each row of a collection, combined over the rows.
struct Term {
  Extent code;
  std::uint32_t collection;
  std::uint32_t stage;  // higher than that of any term that it uses
  Op combine;           // Add, Least or Greatest

  // Row r goes to lane r % lanes, and then the upper half of the lanes joins the lower, until one is left.
  static constexpr std::uint32_t lanes = 32;
  PENSTOCK_HOST_DEVICE double start() const {
    return combine == Op::Add ? 0 : combine == Op::Least ? infinity : -infinity;
  }
  PENSTOCK_HOST_DEVICE double ofNoRows() const { return combine == Op::Add ? 0 : notANumber; }
};

// A condition is 1 or 0. Every comparison with NaN is 0.
PENSTOCK_HOST_DEVICE inline double apply(Op op, double left, double right) {
  switch (op) {
    case Op::Add:
      return left + right;
    case Op::Subtract:
      return left - right;
    case Op::Multiply:
      return left * right;
    case Op::Divide:
      return left / right;
    case Op::Least:
      return left < right || std::isnan(left) ? left : right;
    case Op::Greatest:
      return left > right || std::isnan(left) ? left : right;
    case Op::Less:
      return left < right ? 1 : 0;
    case Op::LessOrEqual:
      return left <= right ? 1 : 0;
    case Op::Greater:
      return left > right ? 1 : 0;
    case Op::GreaterOrEqual:
      return left >= right ? 1 : 0;
    case Op::Equal:
      return left == right ? 1 : 0;
    case Op::Unequal:
      return left < right || left > right ? 1 : 0;
    case Op::And:
      return left * right;
    case Op::Or:
      return left > right ? left : right;
    case Op::Negate:
      return -left;
    case Op::Absolute:
      return fabs(left);
    case Op::Root:
      return sqrt(left);
    default:
      return 1 - left;
  }
}

// `valueOf(instruction)` gives each leaf but the constants.
template <class Leaves>
PENSTOCK_HOST_DEVICE double evaluate(const Instruction* program, Extent code, const Leaves& valueOf) {
  double pending[mostPending];
  std::uint32_t count = 0;
  double top = 0;
  for (std::uint32_t next = code.first; next < code.end; ++next) {
    const Instruction step = program[next];
    if (step.isLeaf()) {
      pending[count++] = top;
      top = step.op == Op::Constant ? step.constant : valueOf(step);
    } else {
      top = apply(step.op, step.pops ? pending[--count] : top, step.pops ? top : step.constant);
    }
  }
  return top;
}

// Combines a term's lanes, as a warp's shuffles do.
inline double joinLanes(Op combine, double* lanes) {
  for (std::uint32_t half = Term::lanes / 2; half > 0; half /= 2) {
    for (std::uint32_t lane = 0; lane < half; ++lane) lanes[lane] = apply(combine, lanes[lane], lanes[lane + half]);
  }
  return lanes[0];
}

enum class NumberType : std::uint8_t { Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float32, Float64 };

// One number of each row of a column.
struct Numbers {
  const std::byte* first;
  std::uint32_t stride;
  NumberType type;

  template <class Number>
  PENSTOCK_HOST_DEVICE double as(std::size_t row) const {
    return static_cast<double>(*reinterpret_cast<const Number*>(first + row * stride));
  }

  // Calls `visit` with a zero of their type.
  template <class Visit>
  PENSTOCK_HOST_DEVICE auto withType(const Visit& visit) const {
    switch (type) {
      case NumberType::Int8:
        return visit(std::int8_t{});
      case NumberType::Int16:
        return visit(std::int16_t{});
      case NumberType::Int32:
        return visit(std::int32_t{});
      case NumberType::Int64:
        return visit(std::int64_t{});
      case NumberType::UInt8:
        return visit(std::uint8_t{});
      case NumberType::UInt16:
        return visit(std::uint16_t{});
      case NumberType::UInt32:
        return visit(std::uint32_t{});
      case NumberType::UInt64:
        return visit(std::uint64_t{});
      case NumberType::Float32:
        return visit(0.0F);
      default:
        return visit(0.0);
    }
  }
};

}  // namespace penstock::expression
