#include "Validation/Compare/Products.h"

#include <algorithm>

namespace penstock::compare {
std::vector<std::string> ProductList::names() const {
  std::vector<std::string> names(products.size());
  std::ranges::transform(products, names.begin(), &Product::name);
  return names;
}

ProductList listProducts(const JobGraph& graph, std::span<const std::uint32_t> modules, Inputs inputs,
                         const std::vector<std::string>* namesInReference) {
  ProductList list;
  std::vector<std::uint32_t> ids;
  for (const std::uint32_t module : modules) {
    for (const std::uint32_t id : graph.nodes[module].outputs) {
      const std::string& name = graph.products[id].name;
      if (graph.products[id].schema == nullptr) {
        list.omissions.push_back({name, "it is no collection"});
      } else if (namesInReference != nullptr && std::ranges::count(*namesInReference, name) == 0) {
        list.omissions.push_back({name, "the reference does not have it"});
      } else {
        ids.push_back(id);
      }
    }
  }
  if (ids.empty()) throw Error("nothing was compared: no module that would run in both arms makes a collection");
  for (const JobGraph::Node& node : graph.nodes) {
    if (node.runs || node.role != ComponentRole::Module) continue;
    list.omissions.push_back({node.label, "no output reads it, and process.keep does not name it"});
  }

  for (const std::uint32_t id : ids) {
    const JobGraph::Product& offer = graph.products[id];
    Product product{graph.nodes[offer.node].label, offer.output, offer.schema, offer.agreement, {}};
    for (const Column& column : product.schema->columns) {
      if (column.numberBytes > sizeof(std::uint64_t)) {
        throw Error(offer.name + " has a column of numbers wider than 64 bits, which cannot be compared");
      }
      auto target = column.target.empty() ? std::nullopt : findTarget(graph, id, column.target);
      if (target && inputs == Inputs::Reference && graph.products[*target].node != offer.node) target.reset();
      const auto compared =
          target && !graph.products[*target].agreement.key.empty() ? std::ranges::find(ids, *target) : ids.end();
      product.keyedTargets.emplace_back();
      if (compared != ids.end()) product.keyedTargets.back() = static_cast<std::size_t>(compared - ids.begin());
    }
    list.products.push_back(std::move(product));
  }
  return list;
}

}  // namespace penstock::compare
