#include "Framework/Expression/Operand.h"

#include <algorithm>

#include "Framework/Expression/Tokens.h"

namespace penstock::expression {
namespace {

bool isComparison(Op op) { return op >= Op::Less && op <= Op::Unequal; }

// The float that is nearest to 0.1 is above it, but people expect it to be equal.
void roundToMatch(Operand& constant, const Operand& other) {
  if (!constant.isConstant() || !other.isFloat32) return;
  double& value = constant.code[0].constant;
  if (std::abs(value) <= std::numeric_limits<float>::max()) value = static_cast<float>(value);
}

// Both differences are exact, so the result is rounded only once, and its sign is right.
std::vector<Instruction> exactDifference(const Operand::Halves& left, const Operand::Halves& right) {
  return {left.high, right.high, {Op::Subtract, true}, {Op::Multiply, false, 0, 0x1p32},
          left.low,  right.low,  {Op::Subtract, true}, {Op::Add, true}};
}

void appendCode(Op op, Operand& left, const Operand& right) {
  if (left.halves && right.halves && (op == Op::Subtract || isComparison(op))) {
    left.code = exactDifference(*left.halves, *right.halves);
    if (op != Op::Subtract) left.code.push_back({op});
    left.pending = 3;
  } else if (right.isConstant()) {
    left.code.push_back({op, false, 0, right.code[0].constant});
  } else {
    left.code.insert(left.code.end(), right.code.begin(), right.code.end());
    left.code.push_back({op, true});
    left.pending = std::max(left.pending, right.pending + 1);
  }
}

}  // namespace

Operand Operand::leaf(Instruction instruction, Kind kind, std::size_t position) {
  return {.code = {instruction}, .kind = kind, .position = position, .needsHost = instruction.op >= Op::Decision};
}

Operand Operand::constant(double value, std::size_t position) {
  return leaf({Op::Constant, false, 0, value}, Kind::Number, position);
}

void Operand::requireNumber() const {
  if (kind != Kind::Collection) return;
  throw Mistake{position, "this is a whole collection; name a column as LABEL.COLUMN, or write count(LABEL)"};
}

void Operand::requireCondition() const {
  requireNumber();
  if (kind == Kind::Number)
    throw Mistake{position, "this is a number, where yes or no is needed; compare it, as in > 0"};
}

Operand applyTo(Op op, Operand operand) {
  op == Op::Not ? operand.requireCondition() : operand.requireNumber();
  if (op == Op::Negate && operand.isConstant()) {
    operand.code[0].constant *= -1;
    if (operand.halves) {
      operand.halves->high.constant *= -1;
      operand.halves->low.constant *= -1;
    }
  } else {
    operand.code.push_back({op});
    operand.halves.reset();
  }
  operand.kind = op == Op::Not ? Operand::Kind::Condition : Operand::Kind::Number;
  operand.isFloat32 = operand.isFloat32 && op != Op::Root;
  return operand;
}

Operand applyTo(Op op, Operand left, Operand right) {
  const bool isLogical = op == Op::And || op == Op::Or;
  for (const Operand* operand : {&left, &right}) isLogical ? operand->requireCondition() : operand->requireNumber();
  if (left.rows && right.rows && left.rows != right.rows) {
    throw Mistake{right.position,
                  "this has the rows of another collection; put each in its own count, sum, min, max, any or all"};
  }
  if (right.rows) left.rows = right.rows;
  left.needsHost |= right.needsHost;
  if (left.rows && left.needsHost) {
    throw Mistake{right.position,
                  "rows cannot be joined with a decision, a prescale or an event's identifier; first put them in "
                  "count, sum, min, max, any or all"};
  }
  if (isComparison(op)) {
    roundToMatch(left, right);
    roundToMatch(right, left);
  }
  appendCode(op, left, right);
  if (left.pending > mostPending) throw Mistake{right.position, "it is nested too deeply; make paths of its parts"};
  left.kind = isLogical || isComparison(op) ? Operand::Kind::Condition : Operand::Kind::Number;
  left.isFloat32 = left.isFloat32 && right.isFloat32 && (op == Op::Least || op == Op::Greatest);
  left.halves.reset();
  return left;
}

}  // namespace penstock::expression
