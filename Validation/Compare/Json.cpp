#include "Framework/Support/Json.h"

#include "Validation/Compare/Presentation.h"

namespace penstock::compare {
namespace {

template <class T>
Json orNull(const std::optional<T>& optional) {
  return optional ? Json(*optional) : Json();
}

const char* nameOf(Mode mode) {
  if (mode == Mode::Repeat) return "repeat";
  if (mode == Mode::Stored) return "reference";
  return mode == Mode::Chain ? "chain" : "module";
}

// Values are text, since JSON has no NaN and its readers round 64-bit integers.
Json describe(const Difference& difference) {
  return {{"event", difference.event},
          {"reference_row", orNull(difference.rows.reference)},
          {"candidate_row", orNull(difference.rows.candidate)},
          {"column", difference.column},
          {"reference", difference.reference},
          {"candidate", difference.candidate},
          {"other_values", difference.otherValues},
          {"command", difference.command}};
}

Json describe(const Product& product, const ProductFindings& found, bool passed) {
  Json key = Json::array();
  for (const std::size_t column : product.rules.key) key.emplace_back(product.schema->columns[column].name);
  Json columns = Json::array();
  for (std::size_t index = 0; index < found.columns.size(); ++index) {
    const ColumnFindings& column = found.columns[index];
    columns.push_back({{"name", product.schema->columns[index].name},
                       {"unit", product.schema->columns[index].unit},
                       {"absolute", product.rules.bounds[index].absolute},
                       {"relative", product.rules.bounds[index].relative},
                       {"unequal", column.unequal},
                       {"differing", column.differing},
                       {"largest_residual", column.largest.excess}});
  }
  Json differences = Json::array();
  for (const Difference& difference : found.differences) differences.push_back(describe(difference));
  return {{"name", product.name()},
          {"passed", passed},
          {"key", std::move(key)},
          {"required_share", product.rules.share},
          {"objects", found.objects},
          {"differing", found.differing},
          {"missing", found.missing},
          {"extra", found.extra},
          {"events_with_differences", found.eventsWithDifferences},
          {"columns", std::move(columns)},
          {"differences", std::move(differences)}};
}

}  // namespace

std::string toJson(const Findings& findings) {
  Json products = Json::array();
  for (std::size_t index = 0; index < findings.products.size(); ++index) {
    products.push_back(describe(findings.products[index], findings.byProduct[index], findings.passed(index)));
  }
  Json omissions = Json::array();
  for (const auto& [name, reason] : findings.omissions) {
    omissions.push_back({{"name", name}, {"reason", reason}});
  }
  const Json root{{"format", Findings::formatVersion},
                  {"job", findings.job},
                  {"mode", nameOf(findings.mode)},
                  {"reference", findings.referenceArm},
                  {"candidate", findings.candidateArm},
                  {"events", findings.events},
                  {"runs", findings.runs},
                  {"passed", !findings.firstFailure()},
                  {"first_failing_module", orNull(findings.firstFailure())},
                  {"products", std::move(products)},
                  {"not_compared", std::move(omissions)}};
  return jsonText(root) + "\n";
}

}  // namespace penstock::compare
