#include "Framework/Plan/Plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Backend/Registry.h"
#include "Framework/Fold.h"
#include "Framework/Plan/Expressions.h"
#include "Framework/Plan/Roll.h"
#include "Framework/Plan/Tolerances.h"
#include "Framework/Plan/Versions.h"
#include "Framework/Support/EventFault.h"

namespace penstock::detail {
namespace {

Role roleOf(const Section& section) {
  if (section.name == "source") return Role::Source;
  if (section.name.starts_with("conditions.")) return Role::Conditions;
  return section.name.starts_with("modules.") ? Role::Module : Role::Sink;
}

const char* sectionFor(Role role) {
  if (role == Role::Source) return "[source]";
  if (role == Role::Conditions) return "[conditions.LABEL]";
  return role == Role::Module ? "[modules.LABEL]" : "[outputs.LABEL]";
}

void reportMissingType(const JobFile& job, const Section& section, FaultList& faults) {
  std::vector<std::string> typed;
  for (const Section& other : job.sections) {
    if (other.find("type") != nullptr && roleOf(other) == roleOf(section)) typed.push_back(other.name);
  }
  const std::string other =
      typed.empty() ? "" : fmt::format(". If you mean another section, {}", suggestion(section.name, typed));
  faults.add(section.origin, fmt::format("[{}] needs a 'type'; `penstock describe` lists them{}", section.name, other));
}

const ComponentType* givenType(const GivenComponent& given, const Section& section, FaultList& faults) {
  if (given.type.role == roleOf(section)) return &given.type;
  faults.add(section.origin,
             fmt::format("{} belongs in {}, not in [{}]", given.type.name, sectionFor(given.type.role), section.name));
  return nullptr;
}

const ComponentType* findType(const JobFile& job, const Section& section, FaultList& faults) {
  const Setting* setting = section.find("type");
  if (setting == nullptr) reportMissingType(job, section, faults);
  const std::optional<std::string> name = textOf(section, "type", faults);
  if (setting == nullptr || !name) return nullptr;
  const auto found = registry().types.find(*name);
  if (found == registry().types.end()) {
    std::vector<std::string> names;
    for (const auto& [known, type] : registry().types) {
      if (type.role == roleOf(section)) names.push_back(known);
    }
    faults.add(setting->origin, howToBuild(*name).value_or(
                                    fmt::format("no plugin has a type '{}'; {}", *name, suggestion(*name, names))));
    return nullptr;
  }
  if (found->second.role == roleOf(section)) return &found->second;
  faults.add(setting->origin,
             fmt::format("{} belongs in {}, not in [{}]", *name, sectionFor(found->second.role), section.name));
  return nullptr;
}

void checkDeclarations(const Node& node, std::vector<std::string> keys, FaultList& faults) {
  const auto addOnce = [&](std::vector<std::string>& names, const std::string& name) {
    if (std::ranges::count(names, name) > 0) {
      faults.add(node.section.origin, fmt::format("{} declares '{}', but that name is taken; rename it in the plugin",
                                                  node.type->name, name));
    }
    names.push_back(name);
  };
  for (const ParameterBase* parameter : node.component->declaredParameters()) addOnce(keys, parameter->spec().name);
  std::vector<std::string> outputs;
  for (const Port* port : node.component->declaredPorts()) {
    if (isOutput(*port) || port->kind == PortKind::ConditionsOutput) addOnce(outputs, port->name);
  }
}

// The keys of its section that are no parameters.
std::vector<std::string> frameworkKeys(const Node& node) {
  const Role role = node.type->role;
  std::vector<std::string> keys{"type"};
  if (role == Role::Module) keys.emplace_back("backend");
  if (role == Role::Module || role == Role::Sink) keys.emplace_back("when");
  if (role != Role::Sink) keys.emplace_back("on_error");
  if (role == Role::Sink) keys.emplace_back("roll");
  for (const Port* port : node.component->declaredPorts()) {
    if (isWired(*port) && std::ranges::count(keys, port->name) == 0) keys.push_back(port->name);
  }
  return keys;
}

void configureVersions(const Node& node, FaultList& faults) {
  const Section& main = node.section;
  const std::vector<std::string> keys = frameworkKeys(node);
  for (const NamedVersion& version : node.versions) {
    bindParameters(*node.type->make(), version.section, keys, faults);
    for (const std::string& key : keys) {
      const Setting* setting = version.section.find(key);
      if (setting == nullptr || (main.find(key) != nullptr && main.find(key)->value == setting->value)) continue;
      faults.add(setting->origin, fmt::format("'{}' is the same for all versions; put it in [{}]", key, main.name));
    }
  }
}

void declareOutputs(const Node& node, FaultList& faults) {
  try {
    static_cast<Source&>(*node.component).declareOutputs();
  } catch (const UsageError& error) {
    faults.add(node.section.origin, fmt::format("[source]: {}", error.what()));
    faults.throwIfAny();  // its readers' faults would only mislead
  } catch (...) {
    rethrowIn(node.describe());
  }
  for (const Port* port : node.component->declaredPorts()) {
    const Schema* schema = port->type.schema;
    if (schema == nullptr || (!schema->columns.empty() && schema->columns.size() <= mostColumns)) continue;
    throw Error(fmt::format("{}: '{}' must have 1 to {} columns", node.describe(), port->name, mostColumns));
  }
}

void configure(Node& node, const JobFile& job, FaultList& faults) {
  if (!node.component) node.component = node.type->make();
  const std::size_t earlierFaults = faults.count();
  checkDeclarations(node, frameworkKeys(node), faults);
  if (node.type->role == Role::Conditions) node.versions = readVersions(job, node.section, faults);
  if (!node.versions.empty() && node.type->make == nullptr) {
    return faults.add(node.section.origin, "a component that is given as an object cannot have versions");
  }
  if (!node.versions.empty()) return configureVersions(node, faults);
  std::vector<std::string> keys = frameworkKeys(node);
  if (expression::ExpressionUser* user = expressionsOf(node)) {
    std::ranges::copy(user->readOwnKeys(node.section, faults), std::back_inserter(keys));
    for (const Setting& setting : node.section.settings) {
      if (setting.key.starts_with(renamedInputs)) keys.push_back(setting.key);
    }
  }
  bindParameters(*node.component, node.section, keys, faults);
  if (node.type->role == Role::Sink && faults.count() == earlierFaults) node.roll = readRoll(node, faults);
  if (node.type->role == Role::Source && faults.count() == earlierFaults) declareOutputs(node, faults);
}

OnError policyNamed(const std::string& name) {
  if (name == "stop") return OnError::Stop;
  return name == "skip" ? OnError::Skip : OnError::Cpu;
}

void loadJobPlugins(const Plan& plan, const Section& process, FaultList& faults) {
  loadPlugins();
  for (const auto& library : *plan.process->plugins) {
    try {
      loadPlugin(library);
    } catch (const Error& error) {
      faults.add(process.find("plugins")->origin, error.what());
    }
  }
}

}  // namespace

bool isInput(const Port& port) { return port.kind == PortKind::Input || port.kind == PortKind::HostInput; }
bool isOutput(const Port& port) { return port.kind == PortKind::Output || port.kind == PortKind::HostOutput; }
bool isWired(const Port& port) {
  return isInput(port) || port.kind == PortKind::AnyInputs || port.kind == PortKind::Conditions;
}

std::vector<std::uint32_t> productsReadBy(const Node& node) {
  std::vector<std::uint32_t> products;
  for (const Port* port : node.component->declaredPorts()) {
    if (isInput(*port)) products.push_back(port->id);
    if (port->kind != PortKind::AnyInputs) continue;
    for (const auto& product : static_cast<const AnyInputs*>(port)->products) products.push_back(product.id);
  }
  return products;
}

bool leavesRowsOnDevice(const Node& sink) {
  return std::ranges::any_of(sink.component->declaredPorts(), [](const Port* port) {
    return port->kind == PortKind::AnyInputs && static_cast<const AnyInputs*>(port)->staysOnDevice;
  });
}

std::string Node::describe() const {
  if (type->role == Role::Source) return fmt::format("the source ({})", type->name);
  const char* otherRole = type->role == Role::Sink ? "output" : "conditions";
  return fmt::format("{} '{}' ({})", type->role == Role::Module ? "module" : otherRole, label, type->name);
}

const Node* Plan::findLabelled(std::string_view label) const {
  const auto found =
      std::ranges::find_if(nodes, [&](const Node& node) { return node.label == label && node.isLabelled(); });
  return found == nodes.end() ? nullptr : &*found;
}

bool Plan::isUploaded(std::uint32_t product) const {
  return std::ranges::any_of(chains,
                             [&](const Chain& chain) { return std::ranges::count(chain.uploads, product) > 0; });
}

bool Plan::isMadeForAllEventsOf(const Node& reader, std::uint32_t product) const {
  return std::ranges::includes(reader.filters, nodes[products[product].node].filters);
}

std::unique_ptr<Component> Node::makeTwin(const Section& keys) const {
  std::unique_ptr<Component> twin = type->make();
  FaultList alreadyReported({});
  bindParameters(*twin, keys, {}, alreadyReported);
  if (const expression::ExpressionUser* user = expressionsOf(*this)) {
    dynamic_cast<expression::ExpressionUser&>(*twin).adopt(user->program());
  }
  for (std::size_t index = 0; index < twin->declaredPorts().size(); ++index) {
    const Port& own = *component->declaredPorts()[index];
    Port& port = *twin->declaredPorts()[index];
    port.id = own.id;
    port.kind = own.kind;
    port.isRead = own.isRead;
    port.type = own.type;
    if (own.kind == PortKind::AnyInputs)
      static_cast<AnyInputs&>(port).products = static_cast<const AnyInputs&>(own).products;
  }
  return twin;
}

bool Plan::isMadeOnDevice(std::uint32_t product) const {
  return nodes[products[product].node].onDevice && products[product].port->kind != PortKind::HostOutput;
}

bool Plan::readsTable(std::uint32_t table, bool onDevice) const {
  return std::ranges::any_of(order, [&](std::uint32_t index) {
    const bool readsOwn = nodes[index].type->role == Role::Module;
    const auto isIt = [&](const Port* port) {
      const bool isRead = port->kind == PortKind::Conditions || (readsOwn && port->kind == PortKind::ConditionsOutput);
      return isRead && port->id == table;
    };
    return (nodes[index].onDevice || !onDevice) && std::ranges::any_of(nodes[index].component->declaredPorts(), isIt);
  });
}

void createNodes(Plan& plan, const JobFile& job, FaultList& faults) {
  if (job.find("source") == nullptr) {
    faults.add({job.name, {}}, "the job needs a [source]; `penstock describe` lists the types");
  }
  for (const Section& section : job.sections) {
    if (section.name == "process" || isToleranceSection(section)) continue;
    if (isVersionSection(section)) {
      const std::string main = section.name.substr(0, section.name.rfind('.'));
      if (job.find(main) == nullptr) faults.add(section.origin, fmt::format("there is no [{}]", main));
      continue;
    }
    Node node;
    node.label = section.name.substr(section.name.find('.') + 1);
    node.section = section;
    for (const Node& other : plan.nodes) {
      if (other.label != node.label || roleOf(other.section) == Role::Sink || roleOf(section) == Role::Sink) continue;
      faults.add(section.origin,
                 fmt::format("[{}] has the label of [{}]; rename one", section.name, other.section.name));
    }
    const auto given = plan.given.find(section.name);
    node.type = given != plan.given.end() ? givenType(given->second, section, faults) : findType(job, section, faults);
    if (node.type != nullptr && given != plan.given.end()) node.component = std::move(given->second.object);
    if (node.type != nullptr) configure(node, job, faults);
    if (section.name == "source") plan.source = static_cast<std::uint32_t>(plan.nodes.size());
    plan.nodes.push_back(std::move(node));
  }
}

void choosePolicies(Plan& plan, const Section& process, FaultList& faults) {
  const auto deviceOnly =
      std::ranges::find_if(plan.nodes, [](const Node& node) { return node.onDevice && node.type->produce == nullptr; });
  const bool hasFold = std::ranges::any_of(
      plan.nodes, [](const Node& node) { return dynamic_cast<const UntypedFold*>(node.component.get()) != nullptr; });
  for (Node& node : plan.nodes) {
    const std::optional<Value> own = valueOf(node.section, plan.process->onError.spec(), faults);
    node.onError = policyNamed(own ? *own->as<std::string>() : *plan.process->onError);
    if (!own && hasFold && node.component && node.type->role == Role::Source &&
        plan.sourceComponent().groupsFailAlone()) {
      node.onError = OnError::Skip;
    }
    if (node.onError != OnError::Cpu) continue;
    if (!node.onDevice) {
      node.onError = OnError::Stop;
    } else if (deviceOnly != plan.nodes.end()) {
      faults.add((own ? node.section : process).find("on_error")->origin,
                 fmt::format("on_error = \"cpu\" redoes the whole event there, and {} has no CPU implementation",
                             deviceOnly->describe()));
    }
  }
}

Plan makePlan(const JobFile& job, const std::vector<GivenComponent>& components) {
  Plan plan;
  for (const GivenComponent& component : components) plan.given.insert_or_assign(component.section, component);
  FaultList faults(job.faults);
  const Section* given = job.find("process");
  plan.jobFiles = job.files;
  const Section& process = plan.processSection = given != nullptr ? *given : Section{"process", {job.name, {}}, {}};
  bindParameters(*plan.process, process, {}, faults);
  loadJobPlugins(plan, process, faults);
  createNodes(plan, job, faults);
  readWhenKeys(plan, faults);
  wireNodes(plan, process, faults);
  placeModules(plan, process, faults);
  choosePolicies(plan, process, faults);
  plan.agreements = agreementRules(plan, job, faults);
  faults.throwIfAny();
  planSteps(plan);
  return plan;
}

}  // namespace penstock::detail
