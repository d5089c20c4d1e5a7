#include <fmt/format.h>

#include "Framework/Text.h"
#include "Validation/Compare/Presentation.h"

namespace penstock::compare {
namespace {

std::string verdictOf(const Findings& findings, std::size_t product) {
  const ProductFindings& found = findings.byProduct[product];
  const double required = findings.products[product].rules.share;
  if (found.objects == 0) return "empty";
  if (required < 1) {
    return fmt::format("{}: share {:.6g}, needs {}", findings.passed(product) ? "agrees" : "FAILS", found.share(),
                       required);
  }
  if (!findings.passed(product)) return "FAILS";
  const auto hasResiduals = [](const ColumnFindings& column) { return column.unequal > 0; };
  return std::ranges::any_of(found.columns, hasResiduals) ? "within tolerance" : "identical";
}

std::string describeDifference(const Findings& findings, const Difference& difference) {
  const std::string place = fmt::format("event {}, {}", difference.event, describeObject(difference.rows));
  if (difference.column.empty()) {
    return fmt::format("{}: only in {}: {}{}", place,
                       difference.rows.reference ? findings.referenceArm : findings.candidateArm, difference.reference,
                       difference.candidate);
  }
  return fmt::format("{}, {}: {} ({}) against {} ({}){}", place, difference.column, difference.reference,
                     findings.referenceArm, difference.candidate, findings.candidateArm,
                     difference.otherValues == 0 ? "" : ", and " + counted(difference.otherValues, "more value"));
}

}  // namespace

std::string describeObject(const Match& rows) {
  if (!rows.reference && !rows.candidate) return "row unknown";
  if (rows.reference && rows.candidate && rows.reference != rows.candidate) {
    return fmt::format("row {} against {}", *rows.reference, *rows.candidate);
  }
  return fmt::format("row {}", rows.reference.value_or(rows.candidate.value_or(0)));
}

std::string describeComparison(const Findings& findings) {
  std::string how = findings.mode == Mode::Chain ? "whole chain" : "each module on the reference's inputs";
  if (findings.mode == Mode::Repeat) how = counted(findings.runs.size(), "run") + " over threads, streams and batches";
  if (findings.mode == Mode::Stored) how = "matched by run and event number";
  return fmt::format("{}: {} against {}, {}, {}", findings.job, findings.referenceArm, findings.candidateArm,
                     counted(findings.events, "event"), how);
}

std::string describeVerdict(const Findings& findings) {
  const std::optional<std::string> module = findings.firstFailure();
  if (!module) return "PASSED: every product that was compared agrees";
  if (findings.mode == Mode::Module || findings.mode == Mode::Stored) {
    return fmt::format("FAILED: the first module that departs is '{}'", *module);
  }
  if (findings.mode == Mode::Chain) {
    return fmt::format("FAILED: first in module '{}'. --mode module compares each on the same inputs", *module);
  }
  return fmt::format("FAILED: first in module '{}', between {} and {}", *module, findings.runs.front(),
                     findings.runs.back());
}

bench::Table productTable(const Findings& findings) {
  bench::Table table{{"product", "objects", "differing", "missing", "extra", "in events", "verdict"}};
  for (std::size_t product = 0; product < findings.products.size(); ++product) {
    const ProductFindings& found = findings.byProduct[product];
    std::vector<std::string>& row = table.rows.emplace_back(1, findings.products[product].name());
    for (const auto count : {found.objects, found.differing, found.missing, found.extra, found.eventsWithDifferences}) {
      row.push_back(std::to_string(count));
    }
    row.push_back(verdictOf(findings, product));
  }
  return table;
}

std::string describeProducts(const Findings& findings) {
  constexpr std::size_t mostShown = 3;
  std::string text = productTable(findings).toText();
  for (const auto& [name, reason] : findings.omissions) text += fmt::format("Not compared: {}: {}\n", name, reason);
  for (std::size_t product = 0; product < findings.products.size(); ++product) {
    const std::span<const Difference> differences = findings.byProduct[product].differences;
    if (differences.empty()) continue;
    text += fmt::format("First differences in {}:\n", findings.products[product].name());
    for (const Difference& difference : differences.first(std::min(mostShown, differences.size()))) {
      text += fmt::format("  {}\n", describeDifference(findings, difference));
    }
    if (differences.front().command.empty()) continue;
    text += fmt::format("  To repeat event {}: {}\n", differences.front().event, differences.front().command);
  }
  return text;
}

std::string toText(const Findings& findings) {
  return describeComparison(findings) + "\n" + describeProducts(findings) + describeVerdict(findings) + "\n";
}

}  // namespace penstock::compare
