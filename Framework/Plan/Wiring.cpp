// Connects each input to the product or table that the job file names, and orders the nodes by it.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "Framework/Expression/Menu.h"
#include "Framework/Expression/Selector.h"
#include "Framework/Fold.h"
#include "Framework/Plan/Expressions.h"

namespace penstock::detail {
namespace {

std::uint32_t addOffer(std::vector<Offer>& offers, const Plan& plan, std::uint32_t node, const Port& port) {
  offers.push_back({fmt::format("{}.{}", plan.nodes[node].label, port.name), node, &port});
  return static_cast<std::uint32_t>(offers.size() - 1);
}

std::span<Port* const> portsOf(const Node& node) {
  return node.component ? std::span(node.component->declaredPorts()) : std::span<Port* const>();
}

bool roleAllows(Role role, PortKind kind) {
  if (kind == PortKind::Conditions) return true;
  if (kind == PortKind::ConditionsOutput) return role != Role::Sink;
  if (kind == PortKind::Folded) return role == Role::Source || role == Role::Conditions;
  if (role == Role::Source) return kind == PortKind::Output || kind == PortKind::SlotState;
  if (role == Role::Sink) return kind == PortKind::Input || kind == PortKind::HostInput || kind == PortKind::AnyInputs;
  return role == Role::Module && kind != PortKind::AnyInputs;
}

bool hasSameName(const ProductType& left, const ProductType& right) {
  if (left.identity != nullptr && right.identity != nullptr) return *left.identity == *right.identity;
  return left.schema != nullptr && right.schema != nullptr && left.schema->name == right.schema->name;
}

// Between libraries a type is known only by its name, which two plugins may use for different things.
bool isSameType(const ProductType& left, const ProductType& right) {
  if (!hasSameName(left, right) || (left.schema == nullptr) != (right.schema == nullptr)) return false;
  return left.schema == nullptr || std::ranges::equal(left.schema->columns, right.schema->columns);
}

bool takesAnyType(const Port& port) { return port.type.identity == nullptr && port.type.schema == nullptr; }

class Wiring {
 public:
  Wiring(Plan& plan, FaultList& faults) : plan_(plan), faults_(faults), visits_(plan.nodes.size(), Visit::NotYet) {}

  void run(const Section& process) {
    for (std::uint32_t node = 0; node < plan_.nodes.size(); ++node) listOffers(node);
    connectSelectors();
    for (std::uint32_t index = 0; index < plan_.nodes.size(); ++index) {
      Node& node = plan_.nodes[index];
      for (Port* port : portsOf(node)) {
        if (isWired(*port) && roleAllows(node.type->role, port->kind) && !selectorOf(node)) connect(node, *port);
      }
      if (expressionsOf(node) != nullptr) compileExpressions(plan_, index, faults_);
      connectFilters(node);
      if (auto* fold = dynamic_cast<UntypedFold*>(node.component.get())) connectFold(node, *fold);
    }
    orderNodes(process);
    for (const std::uint32_t node : plan_.order) numberOtherPorts(node);
    if (faults_.count() > 0) return;
    for (const std::uint32_t node : plan_.order) {
      inheritFilters(plan_.nodes[node]);
      listOutputs(plan_.nodes[node]);
    }
  }

 private:
  enum class Visit : std::uint8_t { NotYet, Open, Done };

  void listOffers(std::uint32_t index) {
    const Node& node = plan_.nodes[index];
    for (Port* port : portsOf(node)) {
      if (!roleAllows(node.type->role, port->kind)) {
        faults_.add(node.section.origin, fmt::format("{} declares '{}', which its kind of component cannot have",
                                                     node.describe(), port->name));
      } else if (isOutput(*port) || port->kind == PortKind::PinnedResult) {
        port->id = addOffer(plan_.products, plan_, index, *port);
        plan_.products.back().isDecision = isOutput(*port) && isSameType(port->type, productType<Decision>());
      } else if (port->kind == PortKind::ConditionsOutput) {
        port->id = addOffer(plan_.tables, plan_, index, *port);
      }
    }
    const auto* decider = dynamic_cast<const expression::Decider*>(node.component.get());
    for (std::uint32_t path = 0; decider != nullptr && path < decider->paths().size(); ++path) {
      plan_.products[decider->paths()[path].id].path = {decider->decisionsProduct(), path};
    }
  }

  static expression::Selector* selectorOf(const Node& node) {
    return dynamic_cast<expression::Selector*>(node.component.get());
  }

  // A selector's output has the type of its input, so they come first, each after the one that it reads.
  void connectSelectors() {
    std::set<const Node*> begun;
    for (Node& node : plan_.nodes) connectSelector(node, begun);
  }

  void connectSelector(Node& node, std::set<const Node*>& begun) {
    expression::Selector* selector = selectorOf(node);
    if (selector == nullptr || !begun.insert(&node).second) return;
    const std::string reference = textOf(node.section, selector->rows().name, faults_).value_or("");
    if (const Node* maker = plan_.findLabelled(reference.substr(0, reference.find('.')))) {
      connectSelector(plan_.nodes[static_cast<std::size_t>(maker - plan_.nodes.data())], begun);
    }
    connect(node, selector->rows());
    try {
      selector->shapeOutput();
    } catch (const UsageError& error) {
      faults_.add(node.section.origin, fmt::format("[{}]: {}", node.section.name, error.what()));
    }
  }

  void numberOtherPorts(std::uint32_t node) {
    for (Port* port : portsOf(plan_.nodes[node])) {
      if (port->kind == PortKind::Room) port->id = addOffer(plan_.rooms, plan_, node, *port);
      if (port->kind == PortKind::Failure) port->id = addOffer(plan_.failures, plan_, node, *port);
      if (port->kind == PortKind::SlotState) port->id = plan_.slotStates++;
    }
  }

  // The node that "label" or "label.output" names. Nothing if there is a fault, here or already in that node.
  std::optional<std::uint32_t> findNode(const std::string& reference, const Origin& origin) {
    const std::string label = reference.substr(0, reference.find('.'));
    std::vector<std::string> labels;
    for (std::uint32_t index = 0; index < plan_.nodes.size(); ++index) {
      const Node& node = plan_.nodes[index];
      if (!node.isLabelled()) continue;
      if (node.label == label) return node.component ? std::optional(index) : std::nullopt;
      if (node.impliedBy.empty()) labels.push_back(node.label);
    }
    faults_.add(origin, fmt::format("nothing has the label '{}'; {}", label, suggestion(label, labels)));
    return std::nullopt;
  }

  // The offers that a reference names.
  std::optional<std::vector<std::uint32_t>> resolve(const std::vector<Offer>& offers, const std::string& reference,
                                                    const Origin& origin) {
    const std::optional<std::uint32_t> node = findNode(reference, origin);
    if (!node) return std::nullopt;
    const bool namesOutput = reference.find('.') != std::string::npos;
    std::vector<std::uint32_t> found;
    std::vector<std::string> names;
    for (std::uint32_t id = 0; id < offers.size(); ++id) {
      if (offers[id].node != *node || offers[id].isPrivate()) continue;
      names.push_back(offers[id].name);
      if (!namesOutput || offers[id].name == reference) found.push_back(id);
    }
    if (!namesOutput || !found.empty()) return found;
    faults_.add(origin, fmt::format("there is no output '{}'; {}", reference, suggestion(reference, names)));
    return std::nullopt;
  }

  static std::vector<std::uint32_t> ofType(const std::vector<Offer>& offers, const Port& port) {
    std::vector<std::uint32_t> found;
    for (std::uint32_t id = 0; id < offers.size(); ++id) {
      const Port& offered = *offers[id].port;
      const bool fits = takesAnyType(port) ? offered.type.schema != nullptr : isSameType(offered.type, port.type);
      if (!offers[id].isPrivate() && fits) found.push_back(id);
    }
    return found;
  }

  static std::string listOf(const std::vector<Offer>& offers, const std::vector<std::uint32_t>& ids) {
    std::vector<std::string> names;
    for (const std::uint32_t id : ids) names.push_back(toToml(offers[id].name));
    return ids.empty() ? "nothing in the job makes that" : fmt::format("try {}", fmt::join(names, " or "));
  }

  void connect(Node& node, Port& port) {
    if (port.kind == PortKind::AnyInputs) return connectAny(node, static_cast<AnyInputs&>(port));
    const std::vector<Offer>& offers = isInput(port) ? plan_.products : plan_.tables;
    std::vector<std::uint32_t> fitting = ofType(offers, port);
    const auto isModules = [&](std::uint32_t id) { return plan_.nodes[offers[id].node].type->role == Role::Module; };
    if (!isInput(port)) std::erase_if(fitting, isModules);  // a module's tables are its own
    const Setting* setting = node.section.find(port.name);
    std::vector<std::uint32_t> chosen;
    if (setting != nullptr) {
      const std::optional<std::string> reference = textOf(node.section, port.name, faults_);
      const auto named = reference ? resolve(offers, *reference, setting->origin) : std::nullopt;
      if (!named) return;
      std::ranges::set_intersection(*named, fitting, std::back_inserter(chosen));
      const auto isOther = [&](std::uint32_t id) { return offers[id].port->name != *reference; };
      if (takesAnyType(port) && !std::ranges::all_of(chosen, isOther)) std::erase_if(chosen, isOther);
    } else if (!isInput(port)) {
      chosen = defaultTables(fitting);
      if (chosen.empty() && std::ranges::any_of(plan_.nodes, [](const Node& any) { return !any.component; })) return;
    }
    if (port.isOptional && setting == nullptr && chosen.empty()) {
      port.kind = PortKind::Unconnected;
      return;
    }
    if (chosen.size() == 1) {
      port.id = chosen.front();
      if (takesAnyType(port)) port.type = offers[port.id].port->type;
      // A source may read the conditions that it brings along.
      const bool isOwnTable = node.type->role == Role::Source && offers[port.id].node == plan_.source;
      if (!isOwnTable) node.needs.push_back(offers[port.id].node);
      return;
    }
    const auto hasItsName = [&](const Offer& offer) { return hasSameName(offer.port->type, port.type); };
    const std::string advice = fitting.empty() && std::ranges::any_of(offers, hasItsName)
                                   ? "that name is offered with other columns; compile both plugins from one header, "
                                     "or make the input file again"
                                   : listOf(offers, chosen.empty() ? fitting : chosen);
    if (setting == nullptr) {
      return faults_.add(node.section.origin, fmt::format("[{}] needs '{}' to say where its {} come from; {}",
                                                          node.section.name, port.name, typeName(port.type), advice));
    }
    faults_.add(setting->origin,
                fmt::format("{}.{} takes {}, and {} offers {}; {}", node.section.name, port.name, typeName(port.type),
                            toToml(setting->value), chosen.empty() ? "none" : "several", advice));
  }

  // A [conditions] section overrides the table that the source brings along.
  std::vector<std::uint32_t> defaultTables(const std::vector<std::uint32_t>& fitting) const {
    std::vector<std::uint32_t> explicitOnes = fitting;
    std::erase_if(explicitOnes, [&](std::uint32_t id) { return plan_.tables[id].node == plan_.source; });
    return explicitOnes.empty() ? fitting : explicitOnes;
  }

  void connectAny(Node& node, AnyInputs& port) {
    const Setting* setting = node.section.find(port.name);
    if (setting == nullptr && port.isOptional) {
      port.kind = PortKind::Unconnected;
      return;
    }
    if (setting == nullptr) {
      return faults_.add(node.section.origin,
                         fmt::format("[{}] needs '{}' ({})", node.section.name, port.name, port.help));
    }
    for (const std::string& reference :
         textsOf(node.section, port.name, faults_).value_or(std::vector<std::string>{})) {
      auto named = resolve(plan_.products, reference, setting->origin);
      if (!named) continue;
      std::erase_if(*named, [&](std::uint32_t id) { return plan_.products[id].port->type.schema == nullptr; });
      if (named->empty()) faults_.add(setting->origin, fmt::format("'{}' names no collection", reference));
      for (const std::uint32_t id : *named) {
        if (std::ranges::count(port.products, id, &AnyInputs::Product::id) > 0) continue;
        port.products.push_back({plan_.products[id].name, plan_.products[id].port->type.schema, id});
        node.needs.push_back(plan_.products[id].node);
      }
    }
  }

  void connectFold(const Node& node, UntypedFold& fold) {
    fold.source = dynamic_cast<const Source*>(plan_.nodes[plan_.source].component.get());
    for (const Node& reader : plan_.nodes) {
      for (Port* port : portsOf(reader)) {
        if (port->kind != PortKind::Folded || !isSameType(port->type, fold.stateType)) continue;
        if (std::exchange(static_cast<UntypedFoldedPort*>(port)->latest, &fold.latest) == nullptr) continue;
        faults_.add(node.section.origin,
                    fmt::format("{} can follow only one fold; remove {}", reader.describe(), node.describe()));
      }
    }
  }

  void connectFilters(Node& node) {
    for (const std::string& reference : node.when) {
      const Origin& origin = node.section.find("when")->origin;
      auto named = resolve(plan_.products, reference, origin);
      if (!named) continue;
      std::erase_if(*named, [&](std::uint32_t id) { return !plan_.products[id].isDecision; });
      if (named->size() != 1) {
        const char* fault = named->empty() ? "is no filter: it outputs no Decision"
                                           : "has several decisions; name one as \"label.output\"";
        faults_.add(origin, fmt::format("{}.when: '{}' {}", node.section.name, reference, fault));
        continue;
      }
      node.filters.push_back(named->front());
      node.needs.push_back(plan_.products[named->front()].node);
    }
  }

  // A node is behind the filters of what it reads, unless it can do without that. A module's expressions can. So can a
  // sink whose `when` is empty, an expression or a path: it gets no rows where a filter held a collection back.
  void inheritFilters(Node& node) {
    const bool isSink = node.type->role == Role::Sink;
    const bool seesAll = isSink && node.filters.empty() && node.section.find("when") != nullptr;
    const auto isPath = [&](std::uint32_t filter) { return plan_.products[filter].path.has_value(); };
    const bool toleratesGaps = !isSink || seesAll || std::ranges::any_of(node.filters, isPath);
    const expression::ExpressionUser* user = expressionsOf(node);
    std::set<std::uint32_t> filters(node.filters.begin(), node.filters.end());
    const auto inherit = [&](std::uint32_t product) {
      const std::vector<std::uint32_t>& ofMaker = plan_.nodes[plan_.products[product].node].filters;
      filters.insert(ofMaker.begin(), ofMaker.end());
      return !ofMaker.empty();
    };
    for (const std::uint32_t filter : node.filters) inherit(filter);
    for (const Port* port : portsOf(node)) {
      if (port->kind == PortKind::AnyInputs && !toleratesGaps) {
        for (const AnyInputs::Product& kept : static_cast<const AnyInputs*>(port)->products) {
          if (!plan_.products[kept.id].isDecision) inherit(kept.id);
        }
      }
      if (!isInput(*port) || plan_.products[port->id].isDecision) continue;
      if (toleratesGaps && user != nullptr && user->isNamedInExpression(*port)) continue;
      if (!inherit(port->id) || !seesAll) continue;
      faults_.add(node.section.find("when")->origin,
                  fmt::format("{} cannot see every event, since its input '{}' is behind a filter", node.describe(),
                              port->name));
    }
    node.filters.assign(filters.begin(), filters.end());
  }

  void listOutputs(Node& node) const {
    for (Port* port : portsOf(node)) {
      if (!isOutput(*port) || plan_.products[port->id].path) continue;
      port->isRead = isRead(port->id);
      if (port->isRead || port->type.identity != nullptr) node.outputs.push_back(port->id);
    }
  }

  bool isRead(std::uint32_t product) const {
    return std::ranges::count(plan_.kept, product) > 0 || std::ranges::any_of(plan_.order, [&](std::uint32_t index) {
             const Node& node = plan_.nodes[index];
             return std::ranges::count(node.filters, product) > 0 ||
                    std::ranges::count(productsReadBy(node), product) > 0;
           });
  }

  void orderNodes(const Section& process) {
    const auto visitSections = [&](std::string_view prefix) {
      for (std::uint32_t node = 0; node < plan_.nodes.size(); ++node) {
        if (plan_.nodes[node].section.name.starts_with(prefix)) visit(node);
      }
    };
    visitSections("source");
    for (const std::string& reference : *plan_.process->keep) {
      const Origin& origin = process.find("keep")->origin;
      const auto node = findNode(reference, origin);
      const auto named = resolve(plan_.products, reference, origin);
      if (!node || !named) continue;
      plan_.kept.insert(plan_.kept.end(), named->begin(), named->end());
      visit(*node);
    }
    visitSections("outputs.");
    // What has been reached by now runs. The rest is visited only for its faults, and then dropped from the order.
    const std::size_t running = plan_.order.size();
    visitSections("");
    plan_.order.resize(running);
    for (const std::uint32_t node : plan_.order) plan_.nodes[node].runs = true;
  }

  void visit(std::uint32_t index) {
    if (visits_[index] == Visit::Done) return;
    const Node& node = plan_.nodes[index];
    if (visits_[index] == Visit::Open) {
      const std::vector<std::string> cycle(std::ranges::find(path_, node.label), path_.end());
      return faults_.add(node.section.origin,
                         fmt::format("the inputs form a cycle: {} needs {}", fmt::join(cycle, " needs "), node.label));
    }
    visits_[index] = Visit::Open;
    path_.push_back(node.section.name.starts_with("outputs.") ? "" : node.label);
    for (const std::uint32_t needed : node.needs) visit(needed);
    path_.pop_back();
    visits_[index] = Visit::Done;
    plan_.order.push_back(index);
  }

  Plan& plan_;
  FaultList& faults_;
  std::vector<Visit> visits_;
  std::vector<std::string> path_;
};

}  // namespace

void wireNodes(Plan& plan, const Section& process, FaultList& faults) { Wiring(plan, faults).run(process); }

}  // namespace penstock::detail
