#pragma once

#include "Framework/Expression/ExpressionUser.h"

namespace penstock::expression {

class Selector : public ExpressionModule {
 public:
  Selector() { kept_.help = "Those that pass, unchanged and in their order"; }

  void produce(Event& event) const;
  void acquire(Batch& batch) const override;

  AnyInput& rows() { return rows_; }
  // Once that is wired: gives the output its columns. Throws UsageError if none would be left.
  void shapeOutput();
  std::vector<Formula> formulas(const std::string& label) const override;

 private:
  AnyInput rows_{this, "rows", "The collection to choose from"};
  Parameter<std::string> cut_{this, "cut", required, "An expression for each row, such as tracks.pt > 2"};
  std::string keptName_ = "the input's collection";
  std::vector<Column> keptColumns_;
  std::vector<std::size_t> origins_;  // of each kept column, in the input
  Schema keptSchema_{keptName_, {}};
  AnyOutput kept_{this, "rows", keptSchema_};
  SlotState<std::vector<std::size_t>> passing_{this};
};

}  // namespace penstock::expression
