#include "Framework/Plan/Expressions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "Framework/Expression/Menu.h"

namespace penstock::detail {
namespace {

using expression::Mistake;
using expression::Referent;

// A label may have any character, so what names a node outright is never read as an expression.
bool isReference(const Plan& plan, const std::string& text) {
  const Node* node = plan.findLabelled(text.substr(0, text.find('.')));
  if (node == nullptr) return false;
  if (node->label == text || !node->component) return true;
  return std::ranges::any_of(node->component->declaredPorts(), [&](const Port* port) {
    return isOutput(*port) && node->label + '.' + port->name == text;
  });
}

Node impliedFilter(const Plan& plan, const Node& user, const std::string& text) {
  static const ComponentType filterType = componentType<expression::Filter>("Filter", "");
  Node node;
  const std::string label =
      fmt::format("when of {} {}", user.type->role == Role::Sink ? "output" : "module", user.label);
  node.label = label;
  for (unsigned number = 2; plan.findLabelled(node.label) != nullptr; ++number) {
    node.label = fmt::format("{} ({})", label, number);
  }
  const Origin& origin = user.section.find("when")->origin;
  node.section = {"modules." + node.label, origin, {{"cut", text, origin, std::nullopt}}};
  node.impliedBy = user.section.name + ".when";
  node.type = &filterType;
  node.component = filterType.make();
  return node;
}

// Finds the product and the column of LABEL[.OUTPUT][.COLUMN].
class NameFinder {
 public:
  NameFinder(const Plan& plan, const expression::Name& name, std::vector<std::string> parts)
      : plan_(plan), name_(name), parts_(std::move(parts)) {}

  Referent find(const std::vector<std::string>& otherNames) {
    const Node* node = plan_.findLabelled(parts_[0]);
    if (node == nullptr) refuse(fmt::format("nothing has the label '{}'; {}", parts_[0], adviceOnLabel(otherNames)));
    if (!node->component) refuse("");
    for (std::uint32_t id = 0; id < plan_.products.size(); ++id) {
      const Offer& offer = plan_.products[id];
      if (&plan_.nodes[offer.node] != node || offer.isPrivate() || offer.port->type.schema == nullptr) continue;
      if (offer.port->type.schema->columns.empty()) refuse("");
      candidates_.push_back(id);
    }
    if (candidates_.empty()) refuse(fmt::format("'{}' makes no collection and no decision", parts_[0]));
    // A source of stored files names an output after the product that it was, dots and all.
    for (std::size_t count = parts_.size() - 1; count > 1; --count) {
      const std::string output = fmt::format("{}", fmt::join(std::span(parts_).subspan(1, count), "."));
      if (!narrowTo(output)) continue;
      parts_.erase(parts_.begin() + 2, parts_.begin() + 1 + static_cast<std::ptrdiff_t>(count));
      parts_[1] = output;
      break;
    }
    const bool namesOutput = parts_.size() > 1 && narrowTo(parts_[1]);
    const std::size_t columnPart = namesOutput ? 2 : 1;
    if (parts_.size() > columnPart) narrowToColumn(parts_[columnPart], namesOutput);
    if (parts_.size() > columnPart + 1) refuse("a name has at most a label, an output and a column");
    if (parts_.size() == 1 && std::ranges::any_of(candidates_, [&](auto id) { return offerOf(id).isDecision; })) {
      std::erase_if(candidates_, [&](std::uint32_t id) { return !offerOf(id).isDecision; });
    }
    narrowTo(parts_[0].substr(0, parts_[0].find(" (")));  // a twin in a validation is "LABEL (candidate)"
    if (candidates_.size() > 1) {
      refuse(fmt::format("'{}' has several such outputs; name one, as in {} or {}", parts_[0],
                         offerOf(candidates_[0]).name, offerOf(candidates_[1]).name));
    }
    const std::uint32_t id = candidates_.front();
    expression::ReadProduct read{productOf(id), name_.parts[0]};
    if (const std::optional<Offer::Path>& path = offerOf(id).path) {
      read.holder = productOf(path->decisions);
      read.byte = path->index;
    }
    return {read, offerOf(id).isDecision, parts_.size() > columnPart ? columnOf(id, parts_[columnPart]) : std::nullopt};
  }

 private:
  const Offer& offerOf(std::uint32_t id) const { return plan_.products[id]; }
  AnyInputs::Product productOf(std::uint32_t id) const { return {offerOf(id).name, offerOf(id).port->type.schema, id}; }

  [[noreturn]] void refuse(std::string message) const { throw Mistake{name_.position, std::move(message)}; }

  std::string adviceOnLabel(std::vector<std::string> names) const {
    const std::string& given = parts_[0];
    for (const Node& node : plan_.nodes) {
      if (!node.isLabelled() || !node.impliedBy.empty()) continue;
      if (node.label.starts_with(given + '-')) return fmt::format("write `{}`, in backquotes", node.label);
      names.push_back(node.label);
    }
    for (std::uint32_t id = 0; id < plan_.products.size(); ++id) {
      if (offerOf(id).isPrivate() || offerOf(id).port->type.schema == nullptr) continue;
      if (offerOf(id).port->name == given) return fmt::format("did you mean '{}'?", offerOf(id).name);
      if (columnOf(id, given)) {
        return fmt::format("a column needs its label, as in '{}.{}'", plan_.nodes[offerOf(id).node].label, given);
      }
    }
    return suggestion(given, names);
  }

  std::optional<std::uint32_t> columnOf(std::uint32_t id, std::string_view column) const {
    const std::span<const Column> columns = offerOf(id).port->type.schema->columns;
    const auto found = std::ranges::find(columns, column, &Column::name);
    if (found == columns.end() || offerOf(id).isDecision) return std::nullopt;
    return static_cast<std::uint32_t>(found - columns.begin());
  }

  bool narrowTo(const std::string& output) {
    const auto found = std::ranges::find(candidates_, output, [&](std::uint32_t id) { return offerOf(id).port->name; });
    if (found == candidates_.end()) return false;
    candidates_ = {*found};
    return true;
  }

  void narrowToColumn(const std::string& column, bool namesOutput) {
    std::vector<std::string> names;
    for (const std::uint32_t id : candidates_) {
      if (!namesOutput) names.push_back(offerOf(id).port->name);
      if (offerOf(id).isDecision) continue;
      for (const Column& known : offerOf(id).port->type.schema->columns) names.emplace_back(known.name);
    }
    std::erase_if(candidates_, [&](std::uint32_t id) { return !columnOf(id, column); });
    if (!candidates_.empty()) return;
    refuse(fmt::format("'{}' has no '{}'; {}", fmt::join(std::span(parts_).first(namesOutput ? 2 : 1), "."), column,
                       suggestion(column, names)));
  }

  const Plan& plan_;
  const expression::Name& name_;
  std::vector<std::string> parts_;
  std::vector<std::uint32_t> candidates_;
};

}  // namespace

void readWhenKeys(Plan& plan, FaultList& faults) {
  const std::size_t written = plan.nodes.size();
  for (std::size_t index = 0; index < written; ++index) {
    const Node& user = plan.nodes[index];
    if (!user.component || (user.type->role != Role::Module && user.type->role != Role::Sink)) continue;
    for (std::string text : textsOf(user.section, "when", faults).value_or(std::vector<std::string>{})) {
      if (!isReference(plan, text)) {
        const Node& filter = plan.nodes.emplace_back(impliedFilter(plan, plan.nodes[index], text));
        bindParameters(*filter.component, filter.section, {}, faults);
        text = filter.label;
      }
      plan.nodes[index].when.push_back(std::move(text));
    }
  }
}

void compileExpressions(Plan& plan, std::uint32_t index, FaultList& faults) {
  Node& node = plan.nodes[index];
  expression::ExpressionUser& user = *expressionsOf(node);
  std::set<std::string> usedKeys;
  bool isWhole = true;
  const auto find = [&](const expression::Name& name, const std::vector<std::string>& otherNames) {
    std::vector<std::string> parts = name.parts;
    const std::string key = std::string(renamedInputs) + parts[0];
    if (const std::optional<std::string> meant = textOf(node.section, key, faults)) {
      const std::size_t dot = meant->find('.');
      parts[0] = meant->substr(0, dot);
      if (dot != std::string::npos) parts.insert(parts.begin() + 1, meant->substr(dot + 1));
      usedKeys.insert(key);
    }
    return NameFinder(plan, name, std::move(parts)).find(otherNames);
  };
  const auto report = [&](const expression::Formula& formula, const std::string& message) {
    const Setting* setting = node.section.find(formula.key);
    isWhole = false;
    if (message.empty() || setting == nullptr) return;
    const std::string key = node.impliedBy.empty() ? node.section.name + '.' + formula.key : node.impliedBy;
    faults.add(setting->origin, fmt::format("{}, {}", key, message));
  };
  const std::vector<expression::Formula> formulas = user.formulas(node.label);
  user.adopt(expression::compile(formulas, {node.label, find, report}));
  for (const Port* port : node.component->declaredPorts()) {
    if (user.isNamedInExpression(*port)) node.needs.push_back(plan.products[port->id].node);
  }
  for (const Setting& setting : node.section.settings) {
    if (!isWhole || formulas.empty() || !setting.key.starts_with(renamedInputs) || usedKeys.contains(setting.key))
      continue;
    faults.add(setting.origin, fmt::format("{}.{}: no expression of that section has the label '{}'", node.section.name,
                                           setting.key, setting.key.substr(renamedInputs.size())));
  }
}

}  // namespace penstock::detail
