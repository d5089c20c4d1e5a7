#pragma once

// Components whose inputs are whatever their expressions name. The plan compiles those, and wires the result.

#include <deque>

#include "Framework/Config/Binding.h"
#include "Framework/Expression/Compiler.h"
#include "Framework/Expression/Evaluator.h"
#include "Framework/Expression/RowKernels.h"
#include "Framework/Module.h"

namespace penstock::expression {

class ExpressionUser {
 public:
  explicit ExpressionUser(Component* owner) : owner_(owner) {}
  virtual ~ExpressionUser() = default;

  // Before wiring. Returns the keys that it takes and that are no parameters.
  virtual std::vector<std::string> readOwnKeys(const detail::Section& /*section*/, FaultList& /*faults*/) { return {}; }
  // Once its other inputs are wired.
  virtual std::vector<Formula> formulas(const std::string& label) const = 0;
  // Declares an input, wired already, for each product that the program reads.
  virtual void adopt(Program program);

  const Program& program() const { return program_; }
  bool isNamedInExpression(const detail::Port& input) const;

 private:
  Component* owner_;
  Program program_;
  std::deque<AnyInput> inputs_;
};

class ExpressionModule : public Module, public ExpressionUser {
 public:
  ExpressionModule() : ExpressionUser(this) {}

  void prepare(Setup& setup) override;
  void runOn(std::shared_ptr<const RowKernels> kernels) { kernels_ = std::move(kernels); }

 protected:
  Evaluator& evaluatorFor(const Event& event) const { return event.get(evaluator_); }
  const RowKernels& kernels() const { return *kernels_; }
  // Queues the work that fills `termValues`, which has room for all terms of all events.
  DeviceProgram queueTerms(Batch& batch, double* termValues) const;

 private:
  // A name in brackets is for the component's own use: no job can name it.
  ConditionsOutput<Instruction> code_{this, "(code)", ""};
  ConditionsOutput<Term> terms_{this, "(terms)", ""};
  SlotState<Evaluator> evaluator_{this};
  std::shared_ptr<const RowKernels> kernels_;
};

}  // namespace penstock::expression
