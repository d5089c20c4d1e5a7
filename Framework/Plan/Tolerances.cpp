#include "Framework/Plan/Tolerances.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <typeindex>

#include "Framework/Agreement.h"

namespace penstock::detail {
namespace {

using Names = std::vector<std::string>;

std::map<std::type_index, Agreement (*)()>& declarations() {
  static std::map<std::type_index, Agreement (*)()> instance;
  return instance;
}

struct Target {
  const Schema* schema;
  AgreementRules* rules;
};

Names columnsOf(std::span<const Target> targets) {
  Names names;
  for (const Target& target : targets) {
    for (const Column& column : target.schema->columns) names.emplace_back(column.name);
  }
  return names;
}

void requireColumns(std::span<const Target> targets, const Names& wanted) {
  const Names names = columnsOf(targets);
  for (const std::string& name : wanted) {
    if (std::ranges::count(names, name) > 0) continue;
    throw UsageError(fmt::format("there is no column '{}'; {}", name, suggestion(name, names)));
  }
}

void setBounds(std::span<const Target> targets, const Names& columns, std::optional<double> absolute,
               std::optional<double> relative) {
  requireColumns(targets, columns);
  bool found = false;
  for (const auto& [schema, rules] : targets) {
    for (std::size_t index = 0; index < schema->columns.size(); ++index) {
      const Column& column = schema->columns[index];
      const bool isNamed = std::ranges::count(columns, column.name) > 0;
      if (columns.empty() ? column.kind != NumberKind::Floating : !isNamed) continue;
      if (!column.target.empty()) {
        throw UsageError(fmt::format("'{}' names rows of {}, so it cannot have a tolerance; lower `share` instead",
                                     column.name, column.target));
      }
      AgreementRules::Bounds& bounds = rules->bounds[index];
      bounds = {absolute.value_or(bounds.absolute), relative.value_or(bounds.relative)};
      found = true;
    }
  }
  if (!found) throw UsageError("there is no floating-point column for the tolerance; name its columns");
}

// Of several products, those that have all of its columns take the key.
void setKey(std::span<const Target> targets, const Names& key) {
  requireColumns(targets, key);
  bool found = false;
  for (const auto& [schema, rules] : targets) {
    std::vector<std::size_t> columns;
    for (std::size_t index = 0; index < schema->columns.size(); ++index) {
      if (std::ranges::count(key, schema->columns[index].name) > 0) columns.push_back(index);
    }
    if (columns.size() != key.size()) continue;
    rules->key = std::move(columns);
    found = true;
  }
  if (!found) throw UsageError("the key must name columns of one product, each once");
}

void applyDeclaration(const Agreement& agreement, const Target& target) {
  for (const auto& [columns, absolute, relative] : agreement.tolerances) {
    if (absolute < 0 || relative < 0 || !std::isfinite(absolute + relative)) {
      throw UsageError("a tolerance must be finite, and 0 or more");
    }
    setBounds({&target, 1}, columns, absolute, relative);
  }
  setKey({&target, 1}, agreement.key);
  const bool isFraction = agreement.share > 0 && agreement.share <= 1;
  if (!isFraction) throw UsageError("the share must be above 0 and at most 1");
  target.rules->share = agreement.share;
}

std::vector<Target> findTargets(const Plan& plan, const Names& references, std::vector<AgreementRules>& rules) {
  std::vector<Target> targets;
  for (const std::string& reference : references) {
    const std::size_t earlier = targets.size();
    Names known;
    for (std::size_t id = 0; id < plan.products.size(); ++id) {
      const Offer& offer = plan.products[id];
      if (!isOutput(*offer.port) || offer.port->type.schema == nullptr) continue;
      const std::string& label = plan.nodes[offer.node].label;
      if (reference == offer.name || reference == label) targets.push_back({offer.port->type.schema, &rules[id]});
      known.push_back(reference.find('.') == std::string::npos ? label : offer.name);
    }
    if (targets.size() > earlier) continue;
    known.erase(std::unique(known.begin(), known.end()), known.end());
    throw UsageError(fmt::format("'{}' names no collection; {}", reference, suggestion(reference, known)));
  }
  return targets;
}

void applySection(const Section& section, const ToleranceSection& given, const Plan& plan,
                  std::vector<AgreementRules>& rules) {
  const auto valueOf = [&](const Parameter<double>& parameter) {
    return section.find(parameter.spec().name) != nullptr ? std::optional(*parameter) : std::nullopt;
  };
  const Names ownLabel{section.name.substr(section.name.find('.') + 1)};
  const std::vector<Target> targets = findTargets(plan, given.products->empty() ? ownLabel : *given.products, rules);
  if (valueOf(given.absolute) || valueOf(given.relative)) {
    setBounds(targets, *given.columns, valueOf(given.absolute), valueOf(given.relative));
  } else if (!given.columns->empty()) {
    throw UsageError("`columns` needs `absolute` or `relative` beside it");
  }
  if (section.find("key") != nullptr) setKey(targets, *given.key);
  for (const Target& target : targets) target.rules->share = valueOf(given.share).value_or(target.rules->share);
}

}  // namespace

bool declareAgreement(const std::type_info& collection, Agreement (*make)()) noexcept {
  declarations()[collection] = make;
  return true;
}

std::vector<AgreementRules> agreementRules(const Plan& plan, const JobFile& job, FaultList& faults) {
  std::vector<AgreementRules> rules(plan.products.size());
  for (std::size_t id = 0; id < rules.size(); ++id) {
    const ProductType& type = plan.products[id].port->type;
    if (type.schema == nullptr) continue;
    rules[id].bounds.resize(type.schema->columns.size());
    const auto declared = type.identity != nullptr ? declarations().find(*type.identity) : declarations().end();
    try {
      if (declared != declarations().end()) applyDeclaration(declared->second(), {type.schema, &rules[id]});
    } catch (const UsageError& error) {
      faults.add(plan.nodes[plan.products[id].node].section.origin,
                 fmt::format("PENSTOCK_AGREEMENT({}) in its plugin: {}", type.schema->name, error.what()));
    }
  }
  const bool knowsAllProducts = std::ranges::all_of(plan.nodes, [](const Node& node) { return bool(node.component); });
  for (const Section& section : job.sections) {
    if (!isToleranceSection(section)) continue;
    ToleranceSection given;
    const std::size_t earlierFaults = faults.count();
    bindParameters(given, section, {}, faults);
    try {
      if (knowsAllProducts && faults.count() == earlierFaults) applySection(section, given, plan, rules);
    } catch (const UsageError& error) {
      faults.add(section.origin, fmt::format("[{}]: {}", section.name, error.what()));
    }
  }
  return rules;
}

}  // namespace penstock::detail
