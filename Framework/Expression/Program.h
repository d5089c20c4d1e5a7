#pragma once

// All the expressions of one component, compiled. What several of them have in common is worked out once.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "Framework/Expression/Code.h"
#include "Framework/Ports.h"

namespace penstock::expression {

struct ReadProduct {
  AnyInputs::Product product;
  std::string label;  // as the expression has it
  // Where a decision's byte is. The paths of a menu lie in one product, which is then looked up only once.
  AnyInputs::Product holder = product;
  std::uint32_t byte = 0;
};

struct ReadColumn {
  std::uint32_t collection;
  std::uint32_t column;
  std::uint32_t byteInRow;
  std::uint32_t rowBytes;
  NumberType type;

  Numbers in(const void* columnStart) const {
    return {static_cast<const std::byte*>(columnStart) + byteInRow, rowBytes, type};
  }
  bool operator==(const ReadColumn&) const = default;
};

// The index of an Op::Field is 3 * field + part.
enum class Field : std::uint8_t { Number, Run, Id };
enum class Part : std::uint8_t { Whole, High, Low };  // of a 64-bit integer

struct Prescale {
  std::uint64_t factor;
  std::uint64_t seed;

  // True for one of each `factor` consecutive identifiers. Which one is drawn anew each time, so it keeps in step
  // neither with identifiers that skip numbers nor with another prescale.
  bool keeps(EventId id) const;
};

struct CompiledFormula {
  Extent code{};
  std::optional<std::uint32_t> rows{};  // the collection, if it has a value for each row of one
  std::set<std::uint32_t> products{};   // that it reads, through other formulas too
};

struct Program {
  std::vector<Instruction> code;
  std::vector<Term> terms;  // each after those that it uses
  std::uint32_t stages = 0;
  std::vector<ReadProduct> collections;
  std::vector<ReadColumn> columns;
  std::vector<ReadProduct> decisions;
  std::vector<Prescale> prescales;
  bool readsIdentifier = false;

  std::vector<CompiledFormula> formulas;
  std::vector<std::uint32_t> order;  // of the formulas, each after those that it names
};

}  // namespace penstock::expression
