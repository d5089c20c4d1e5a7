#pragma once

#include <array>
#include <span>

#include "Framework/Event.h"
#include "Framework/Expression/Program.h"

namespace penstock::expression {

// The columns of a collection that a filter has held back, which tells it from one that is only empty.
inline constexpr std::array<const void*, 65> heldBackColumns{};

// Runs a program on the host, for one event after another. It takes rows a chunk at a time through each instruction.
class Evaluator {
 public:
  static constexpr std::size_t chunkRows = 8 * Term::lanes;

  // Finds the event's columns, and works out its terms.
  void readRows(const Program& program, const Event& event);
  // In place of that, for a program that gives nothing for each row.
  void takeTerms(const Program& program, std::span<const double> terms);

  // The value of each formula, none of which is of rows.
  std::span<const double> evaluateFormulas(const Event& event);

  // Calls `use(firstRow, values)` for each chunk of the collection's rows.
  template <class Use>
  void forEachChunk(Extent code, std::uint32_t collection, const Use& use) {
    const std::size_t rows = collections_[collection].size;
    for (std::size_t first = 0; first < rows; first += chunkRows) {
      use(first, evaluateChunk(code, first, std::min(chunkRows, rows - first)));
    }
  }

 private:
  double reduce(const Term& term);
  std::span<const double> evaluateChunk(Extent code, std::size_t firstRow, std::size_t rows);

  const Program* program_ = nullptr;
  std::vector<AnyView> collections_;
  std::vector<Numbers> columns_;
  std::vector<double> terms_;
  std::vector<double> formulas_;
  std::vector<std::array<double, chunkRows>> pending_;
};

}  // namespace penstock::expression
