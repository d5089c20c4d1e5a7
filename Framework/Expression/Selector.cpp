#include "Framework/Expression/Selector.h"

#include <fmt/format.h>

#include <cstring>

namespace penstock::expression {

// A column that points into its own collection would point at the wrong rows. Without it, the rest is another type.
void Selector::shapeOutput() {
  if (rows_.type.schema == nullptr || rows_.schema().columns.empty()) return;
  const Schema& schema = rows_.schema();
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    if (schema.columns[index].target == schema.name) continue;
    keptColumns_.push_back(schema.columns[index]);
    origins_.push_back(index);
  }
  if (origins_.empty()) throw UsageError(fmt::format("each column of {} points at its own rows", schema.name));
  keptName_ = fmt::format("Selected{}", schema.name);
  keptSchema_ = {keptName_, keptColumns_};
  if (origins_.size() == schema.columns.size()) kept_.type = rows_.type;
}

std::vector<Formula> Selector::formulas(const std::string& /*label*/) const {
  if (origins_.empty()) return {};
  return {{.key = "cut", .text = *cut_, .gives = Formula::Gives::RowDecisions, .judged = rows_.id}};
}

void Selector::produce(Event& event) const {
  const CompiledFormula& cut = program().formulas.front();
  Evaluator& evaluator = evaluatorFor(event);
  evaluator.readRows(program(), event);
  std::vector<std::size_t>& passing = event.get(passing_);
  passing.clear();
  evaluator.forEachChunk(cut.code, cut.rows.value(), [&](std::size_t firstRow, std::span<const double> passes) {
    for (std::size_t row = 0; row < passes.size(); ++row) {
      if (passes[row] != 0) passing.push_back(firstRow + row);
    }
  });
  const AnyView all = event.get(rows_);
  const AnyBuffer kept = event.create(kept_, passing.size());
  for (std::size_t column = 0; column < origins_.size(); ++column) {
    const std::size_t rowBytes = keptColumns_[column].rowBytes();
    const std::byte* from = all.column(origins_[column]).data();
    std::byte* to = kept.column(column).data();
    for (std::size_t row = 0; row < passing.size(); ++row) {
      std::memcpy(to + row * rowBytes, from + passing[row] * rowBytes, rowBytes);
    }
  }
}

void Selector::acquire(Batch& batch) const {
  const std::size_t terms = program().terms.size() * batch.maxEvents();
  const DeviceProgram onDevice = queueTerms(batch, terms == 0 ? nullptr : batch.scratch<double>(terms));
  const AnyDeviceView all = batch.get(rows_);
  const AnyDeviceView kept = batch.create(kept_, {nullptr, nullptr, all.rows.room});  // with offsets of its own
  SelectedRows selected{program().formulas.front().code,
                        all.rows,
                        const_cast<std::uint32_t*>(kept.rows.offsets),
                        static_cast<std::uint32_t>(origins_.size()),
                        {}};
  for (std::size_t column = 0; column < origins_.size(); ++column) {
    selected.columns[column] = {static_cast<const std::byte*>(all.columns[origins_[column]]),
                                static_cast<std::byte*>(kept.columns[column]),
                                static_cast<std::uint32_t>(keptColumns_[column].rowBytes())};
  }
  kernels().select(batch, onDevice, selected);
}

}  // namespace penstock::expression
