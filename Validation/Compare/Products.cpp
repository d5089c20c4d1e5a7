#include "Validation/Compare/Products.h"

#include <algorithm>

namespace penstock::compare {
namespace {

using detail::Plan;
using detail::Port;

// An index column names only a type, so take the nearest such product: the module's own, its inputs, then further up.
std::optional<std::uint32_t> findTarget(const Plan& plan, std::uint32_t product, std::string_view type, Inputs inputs) {
  const auto fits = [&](const Port& port) { return port.type.schema != nullptr && port.type.schema->name == type; };
  if (fits(*plan.products[product].port)) return product;
  std::vector<std::uint32_t> nodes{plan.products[product].node};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    const detail::Node& node = plan.nodes[nodes[next]];
    for (const Port* port : node.component->declaredPorts()) {
      if (isOutput(*port) && fits(*port)) return port->id;
    }
    if (inputs == Inputs::Reference) break;
    for (const Port* port : node.component->declaredPorts()) {
      if (isInput(*port) && fits(*port)) return port->id;
    }
    for (const std::uint32_t needed : node.needs) {
      if (std::ranges::count(nodes, needed) == 0) nodes.push_back(needed);
    }
  }
  return std::nullopt;
}

}  // namespace

ProductList listProducts(const Plan& plan, const JobFile& job, std::span<const std::uint32_t> modules, Inputs inputs,
                         const std::vector<std::string>* namesInReference) {
  ProductList list;
  std::vector<std::uint32_t> ids;
  for (const std::uint32_t module : modules) {
    for (const Port* port : plan.nodes[module].component->declaredPorts()) {
      if (!isOutput(*port)) continue;
      const std::string& name = plan.products[port->id].name;
      if (port->type.schema == nullptr) {
        list.omissions.push_back({name, "it is no collection"});
      } else if (namesInReference != nullptr && std::ranges::count(*namesInReference, name) == 0) {
        list.omissions.push_back({name, "the reference does not have it"});
      } else {
        ids.push_back(port->id);
      }
    }
  }
  if (ids.empty()) throw Error("nothing was compared: no module that would run in both arms makes a collection");
  for (const detail::Node& node : plan.nodes) {
    if (node.runs || node.type->role != detail::Role::Module) continue;
    list.omissions.push_back({node.label, "no output reads it, and process.keep does not name it"});
  }

  detail::FaultList faults({});
  const std::vector<AgreementRules> rules = agreementRules(plan, job, faults);
  for (const std::uint32_t id : ids) {
    const detail::Offer& offer = plan.products[id];
    Product product{plan.nodes[offer.node].label, offer.port->name, offer.port->type.schema, rules[id], {}};
    for (const Column& column : product.schema->columns) {
      if (column.numberBytes > sizeof(std::uint64_t)) {
        throw Error(offer.name + " has a column of numbers wider than 64 bits, which cannot be compared");
      }
      const auto target = column.target.empty() ? std::nullopt : findTarget(plan, id, column.target, inputs);
      const auto compared = target && !rules[*target].key.empty() ? std::ranges::find(ids, *target) : ids.end();
      product.keyedTargets.emplace_back();
      if (compared != ids.end()) product.keyedTargets.back() = static_cast<std::size_t>(compared - ids.begin());
    }
    list.products.push_back(std::move(product));
  }
  return list;
}

}  // namespace penstock::compare
