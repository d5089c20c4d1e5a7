#pragma once

// A part of an expression, already compiled, and the operations that join such parts. They throw Mistake.

#include <optional>
#include <vector>

#include "Framework/Expression/Code.h"

namespace penstock::expression {

struct Operand {
  enum class Kind : std::uint8_t {
    Number,
    Condition,
    Collection  // a bare label, which only `count` takes
  };
  // A 64-bit integer as high * 2^32 + low, since a double cannot hold every one.
  struct Halves {
    Instruction high;
    Instruction low;
  };

  static Operand leaf(Instruction instruction, Kind kind, std::size_t position);
  static Operand constant(double value, std::size_t position);

  bool isConstant() const { return code.size() == 1 && code[0].op == Op::Constant; }
  void requireNumber() const;  // a condition counts as 1 or 0
  void requireCondition() const;

  std::vector<Instruction> code;
  Kind kind;
  std::size_t position;                 // in the text
  std::uint32_t pending = 1;            // the stack that it needs
  std::optional<std::uint32_t> rows{};  // the collection for whose rows it has a value
  bool needsHost = false;
  bool isFloat32 = false;  // all the values that it can have
  std::optional<Halves> halves{};
};

Operand applyTo(Op op, Operand operand);
Operand applyTo(Op op, Operand left, Operand right);

}  // namespace penstock::expression
