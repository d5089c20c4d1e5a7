#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Framework/Backend/Registry.h"
#include "Framework/ColumnType.h"
#include "Framework/Plan/Tolerances.h"
#include "Framework/Types.h"

namespace penstock {
namespace detail {
namespace {

// A float's default is shown with the digits that it was written with.
std::string defaultText(const Value& value, ScalarType scalar) {
  if (const auto* list = value.as<Value::List>()) {
    std::vector<std::string> elements;
    for (const Value& element : *list) elements.push_back(defaultText(element, scalar));
    return fmt::format("[{}]", fmt::join(elements, ", "));
  }
  return scalar == ScalarType::Float ? fmt::format("{}", static_cast<float>(*value.as<double>())) : toToml(value);
}

std::string describeParameters(const Component& component) {
  std::string text;
  for (const ParameterBase* parameter : component.declaredParameters()) {
    const ParameterSpec& spec = parameter->spec();
    const std::string fallback = spec.fallback ? " = " + defaultText(*spec.fallback, spec.scalar) : ", required";
    text += fmt::format("  {}{}  ({})\n      {}\n", spec.name, fallback, describeType(spec), spec.help);
  }
  return text;
}

std::string describeColumns(const Schema& schema) {
  std::string text;
  for (const Column& column : schema.columns) {
    std::string type = numberTypeName(column);
    if (!column.target.empty()) type = fmt::format("row of {}", column.target);
    if (column.numbersPerRow > 1) type = fmt::format("{} x {}", column.numbersPerRow, type);
    text += fmt::format("        {}: {}{}{}\n", column.name, type, column.unit.empty() ? "" : ", ", column.unit);
  }
  return text;
}

template <class Filter>
std::string describePorts(const Component& component, Filter filter) {
  std::string text;
  for (const Port* port : component.declaredPorts()) {
    if (!filter(*port) || port->name.starts_with('(')) continue;
    const std::string type = port->kind == PortKind::AnyInputs ? "a list of any collections" : typeName(port->type);
    text += fmt::format("  {}  ({}{})\n      {}\n", port->name, type, port->isOptional ? ", optional" : "", port->help);
    if (isOutput(*port) && port->type.schema != nullptr) text += describeColumns(*port->type.schema);
  }
  return text;
}

std::string titled(const char* title, const std::string& body) {
  return body.empty() ? "" : fmt::format("\n{}:\n{}", title, body);
}

std::string backendsOf(const ComponentType& type) {
  if (type.acquire == nullptr) return "cpu";
  return type.produce == nullptr ? "cuda" : "cpu, cuda";
}

}  // namespace
}  // namespace detail

bool hasType(const std::string& name) { return detail::registry().types.contains(name); }

const Schema& findCollection(const std::string& name) {
  std::map<std::string, const Schema*> known;
  for (const auto& [typeName, type] : detail::registry().types) {
    const std::unique_ptr<Component> component = type.make();
    for (const detail::Port* port : component->declaredPorts()) {
      if (port->type.identity != nullptr && port->type.schema != nullptr) {
        known.emplace(port->type.schema->name, port->type.schema);
      }
    }
  }
  if (known.contains(name)) return *known.at(name);
  throw UsageError(fmt::format("no plugin has a collection '{}'; {}", name, suggestion(name, detail::namesIn(known))));
}

std::string describeTypes() {
  using namespace detail;
  std::string text = "Keys of [process]: penstock describe process. Keys of a type: penstock describe TYPE.\n";
  for (const auto& [role, title] : {std::pair(Role::Source, "Sources"), std::pair(Role::Conditions, "Conditions"),
                                    std::pair(Role::Module, "Modules"), std::pair(Role::Sink, "Outputs")}) {
    std::string lines;
    for (const auto& [name, type] : registry().types) {
      if (type.role != role) continue;
      lines +=
          fmt::format("  {:20} {}{}\n", name, type.help, role == Role::Module ? " [" + backendsOf(type) + "]" : "");
    }
    text += titled(title, lines);
  }
  return text;
}

std::string describeComponentType(const std::string& name) {
  using namespace detail;
  if (name == "process")
    return "[process]: how the job runs\n" + titled("Parameters", describeParameters(ProcessSection()));
  if (name == "tolerances") {
    return "[tolerances.LABEL]: adjusts what `penstock validate` accepts; a key left out stays as the product has "
           "it\n" +
           titled("Parameters", describeParameters(ToleranceSection()));
  }
  const auto found = registry().types.find(name);
  if (found == registry().types.end()) {
    if (const std::optional<std::string> steps = howToBuild(name)) throw UsageError(*steps);
    std::vector<std::string> names = namesIn(registry().types);
    names.insert(names.end(), {"process", "tolerances"});
    throw UsageError(
        fmt::format("no plugin has a type '{}'; {}\n  For one of your own, put its folder in "
                    "PENSTOCK_PLUGIN_PATH",
                    name, suggestion(name, names)));
  }
  const ComponentType& type = found->second;
  const std::unique_ptr<Component> component = type.make();
  const auto ofKind = [](PortKind kind) { return [kind](const Port& port) { return port.kind == kind; }; };
  const auto isEventInput = [](const Port& port) { return isInput(port) || port.kind == PortKind::AnyInputs; };
  return fmt::format("{}: {}\nRuns on: {}\n", name, type.help, backendsOf(type)) +
         titled("Inputs", describePorts(*component, isEventInput)) +
         titled("Conditions read", describePorts(*component, ofKind(PortKind::Conditions))) +
         titled("Parameters", describeParameters(*component)) + titled("Outputs", describePorts(*component, isOutput)) +
         titled("Conditions offered", describePorts(*component, ofKind(PortKind::ConditionsOutput)));
}

}  // namespace penstock
