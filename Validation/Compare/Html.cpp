#include <fmt/format.h>

#include <cmath>

#include "Framework/Report.h"
#include "Validation/Compare/Presentation.h"

namespace penstock::compare {
namespace {

constexpr unsigned plotWidth = 250;
constexpr unsigned plotHeight = 160;

struct Bins {
  double first;
  double width;
  std::size_t count;

  double edge(std::size_t bin) const { return first + width * static_cast<double>(bin); }
};

// Over the central 99%, so that a few wild values do not squeeze the rest into one bin.
std::optional<Bins> chooseBins(const Sample<ValuePair>& sample, NumberKind kind) {
  constexpr double mostBins = 40;
  constexpr double largest = 1e300;  // leaves room for arithmetic on the edges
  std::vector<double> values;
  for (const ValuePair& pair : sample.kept()) {
    for (const double value : {pair.reference, pair.candidate}) {
      if (std::abs(value) < largest) values.push_back(value);
    }
  }
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const double least = values[values.size() / 200];
  const double span = values[values.size() - 1 - values.size() / 200] - least;
  double width = span / mostBins;
  if (kind != NumberKind::Floating) width = std::ceil((span + 1) / mostBins);
  if (width == 0) width = std::max(1.0, std::abs(least));
  const double margin = kind == NumberKind::Floating ? width / 2 : 0.5;
  return Bins{least - margin, width, static_cast<std::size_t>((span + margin) / width) + 1};
}

std::vector<Plot::Point> histogram(const Sample<ValuePair>& sample, double ValuePair::*arm, const Bins& bins,
                                   double offset) {
  std::vector<Plot::Point> points;
  for (std::size_t bin = 0; bin < bins.count; ++bin) points.push_back({bins.edge(bin) + offset, 0});
  for (const ValuePair& pair : sample.kept()) {
    const double bin = (pair.*arm - bins.first) / bins.width;
    if (bin >= 0 && bin < static_cast<double>(bins.count)) ++points[static_cast<std::size_t>(bin)].y;
  }
  return points;
}

void plotColumn(Report& report, const Findings& findings, const Column& column, const ColumnFindings& found) {
  const std::string name(column.name);
  const std::string label = column.unit.empty() ? name : fmt::format("{} ({})", name, column.unit);
  if (const std::optional<Bins> bins = chooseBins(found.values, column.kind)) {
    std::vector<Plot::Point> steps = histogram(found.values, &ValuePair::reference, *bins, 0);
    steps.push_back({bins->edge(bins->count), steps.back().y});
    report.plot({name,
                 {label},
                 {"sampled values", false, 0.0},
                 {{findings.referenceArm, Plot::Style::Steps, std::move(steps)},
                  {findings.candidateArm, Plot::Style::Points,
                   histogram(found.values, &ValuePair::candidate, *bins, bins->width / 2)}},
                 plotWidth,
                 plotHeight});
  }
  if (found.residuals.kept().empty()) return;
  std::vector<Plot::Point> residuals;
  for (const auto& [reference, excess] : found.residuals.kept()) residuals.push_back({reference, excess});
  constexpr std::size_t crowd = 200;
  const Plot::Style style = residuals.size() < crowd ? Plot::Style::Points : Plot::Style::Dots;
  report.plot({name + ": residuals",
               {label},
               {"candidate - reference"},
               {{"unequal values", style, std::move(residuals)},
                {"the largest", Plot::Style::Points, {{found.largest.reference, found.largest.excess}}}},
               plotWidth,
               plotHeight});
}

void listDifferences(Report& report, const Findings& findings, const ProductFindings& found) {
  if (found.differences.empty()) return;
  const auto orAbsent = [](const std::string& value) { return value.empty() ? "absent" : value; };
  std::vector<bench::Table::Row> rows;
  for (const Difference& difference : found.differences) {
    const std::string more = difference.otherValues == 0 ? "" : fmt::format(", and {} more", difference.otherValues);
    rows.push_back({std::to_string(difference.event), describeObject(difference.rows), difference.column + more,
                    orAbsent(difference.reference), orAbsent(difference.candidate)});
  }
  report.paragraph("The first differences, and the command that repeats the first of them:");
  report.table({"event", "object", "column", findings.referenceArm, findings.candidateArm}, rows);
  report.code(found.differences.front().command);
}

void listColumns(Report& report, const Product& product, const ProductFindings& found) {
  std::vector<bench::Table::Row> rows;
  for (std::size_t index = 0; index < found.columns.size(); ++index) {
    const Column& column = product.schema->columns[index];
    const AgreementRules::Bounds& bounds = product.rules.bounds[index];
    std::string tolerance =
        bounds.isExact() ? "exact" : fmt::format("{} + {} x value", bounds.absolute, bounds.relative);
    if (std::ranges::count(product.rules.key, index) > 0) tolerance = "exact: the key";
    rows.push_back({std::string(column.name), std::string(column.unit), tolerance,
                    std::to_string(found.columns[index].unequal), std::to_string(found.columns[index].differing),
                    fmt::format("{:.3g}", found.columns[index].largest.excess)});
  }
  report.table({"column", "unit", "tolerance", "unequal values", "beyond tolerance", "largest residual"}, rows);
}

}  // namespace

std::string toHtml(const Findings& findings) {
  Report report(findings.firstFailure() ? "Validation failed" : "Validation passed");
  report.paragraph(describeComparison(findings));
  report.paragraph(describeVerdict(findings));
  const bench::Table products = productTable(findings);
  report.table(products.header, products.rows);
  for (const auto& [name, reason] : findings.omissions)
    report.paragraph(fmt::format("Not compared: {}: {}", name, reason));
  report.paragraph(
      fmt::format("The tables count every object. A histogram shows the central 99% of a sample of at most {} values. "
                  "A column with unequal values also has a plot of at most {} of their residuals.",
                  ColumnFindings::sampledValues, ColumnFindings::sampledResiduals));
  for (std::size_t index = 0; index < findings.products.size(); ++index) {
    const Product& product = findings.products[index];
    const ProductFindings& found = findings.byProduct[index];
    report.heading(fmt::format("{}: {}", product.name(), products.rows[index].back()));
    listDifferences(report, findings, found);
    listColumns(report, product, found);
    for (std::size_t column = 0; column < found.columns.size(); ++column) {
      plotColumn(report, findings, product.schema->columns[column], found.columns[column]);
    }
  }
  return report.toHtml();
}

}  // namespace penstock::compare
