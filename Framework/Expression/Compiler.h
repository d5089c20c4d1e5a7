#pragma once

#include <functional>

#include "Framework/Expression/Parser.h"
#include "Framework/Expression/Program.h"

namespace penstock::expression {

// An expression of a component.
struct Formula {
  enum class Gives : std::uint8_t { Decision, RowDecisions, Numbers };

  std::string key;  // of its section
  std::string text;
  Gives gives;
  std::string name{};        // by which the component's other formulas know it, if they do
  std::string seed{};        // of its prescales
  std::uint32_t judged = 0;  // for RowDecisions: the product
};

// What a name stands for in the job.
struct Referent {
  ReadProduct read;
  bool isDecision;
  std::optional<std::uint32_t> column;
};

// The job, as a component's expressions see it.
struct Scope {
  std::string ownLabel;
  // Throws Mistake. The other names are only for its suggestions.
  std::function<Referent(const Name&, const std::vector<std::string>& otherNames)> find;
  std::function<void(const Formula&, const std::string& message)> report;
};

// Reports the first mistake of each formula. The program is then not fit to run.
Program compile(const std::vector<Formula>& formulas, const Scope& scope);

}  // namespace penstock::expression
