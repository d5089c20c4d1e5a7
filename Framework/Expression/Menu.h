#pragma once

#include "Framework/Expression/ExpressionUser.h"

namespace penstock::expression {

// Makes any number of decisions in one step. A device works out the terms, and the host does the rest. The decisions of
// an event are one product, a byte for each path; a path's own Decision is only a view of that, and costs nothing.
class Decider : public ExpressionModule {
 public:
  void produce(Event& event) const;
  void acquire(Batch& batch) const override;
  void produce(CompletedEvent& event) const;

  void adopt(Program program) override;

  const std::deque<AnyOutput>& paths() const { return paths_; }
  std::uint32_t decisionsProduct() const { return decisions_.id; }
  std::string seed(const std::string& label) const { return seed_->empty() ? label : *seed_; }

 protected:
  Decider() { terms_.kind = detail::PortKind::PinnedResult; }
  void addPath(const std::string& name, const char* help);

 private:
  // One row for each event, with an array as its only column.
  struct ArrayOutput : AnyOutput {
    ArrayOutput(Component* owner, const char* portName, NumberKind numberKind, std::size_t numberBytes);

    Column column;
    Schema schema{"Array", {&column, 1}};
  };

  void decide(Event& event, Evaluator& evaluator) const;

  Parameter<std::string> seed_{this, "seed", "",
                               "With a path's name, it decides which events its prescales keep; empty is the label"};
  ArrayOutput terms_{this, "(term values)", NumberKind::Floating, sizeof(double)};
  ArrayOutput decisions_{this, "(decisions)", NumberKind::Unsigned, 1};
  std::deque<AnyOutput> paths_;
};

class Filter : public Decider {
 public:
  Filter() { addPath("decision", "Whether the event passes the cut"); }

  std::vector<Formula> formulas(const std::string& label) const override {
    return {{"cut", *cut_, Formula::Gives::Decision, "", seed(label)}};
  }

 private:
  Parameter<std::string> cut_{this, "cut", required, "An expression, such as count(tracks.pt > 2) >= 3"};
};

class Menu : public Decider {
 public:
  std::vector<std::string> readOwnKeys(const detail::Section& section, FaultList& faults) override;
  std::vector<Formula> formulas(const std::string& label) const override;

 private:
  std::vector<Formula> formulas_;
};

}  // namespace penstock::expression
