#include "Framework/StoredProducts.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "Framework/ColumnType.h"
#include "Framework/Scheduler/JobState.h"

namespace penstock {
namespace {

// Leaves out the products that get no new name.
ProductContext withProductsRenamed(const ProductContext& context, const std::map<std::string, std::string>& names) {
  ProductContext renamed{context.shortName, {}, {}};
  for (const auto& [column, target] : context.targets) {
    if (names.contains(target)) renamed.targets[column] = names.at(target);
  }
  for (const std::string& input : context.inputs) {
    if (names.contains(input)) renamed.inputs.push_back(names.at(input));
  }
  return renamed;
}

std::string outputPartOf(const StoredProduct& product) { return product.name.substr(product.name.find('.') + 1); }

}  // namespace

std::vector<StoredProduct> storedProducts(const JobInfo& job, const AnyInputs& keep) {
  const JobGraph graph = graphOf(static_cast<const detail::JobState&>(job.whole()).plan);
  std::map<std::string, std::string> kept;
  for (const AnyInputs::Product& product : keep.products) kept[product.name] = product.name;
  std::vector<StoredProduct> products;
  for (const AnyInputs::Product& product : keep.products) {
    products.push_back({product.name, product.schema, withProductsRenamed(graph.products[product.id].context, kept)});
  }
  return products;
}

std::string describeProducts(std::span<const StoredProduct> products) {
  std::string text;
  for (const auto& [name, schema, context] : products) {
    for (const Column& column : schema->columns) {
      text += fmt::format("{} of {}, {}: {}[{}] {}{}\n", name, schema->name, column.name, numberTypeName(column),
                          column.numbersPerRow, column.unit, column.target);
    }
    for (const auto& [column, target] : context.targets) text += fmt::format("{}, {}: into {}\n", name, column, target);
    for (const std::string& input : context.inputs) text += fmt::format("{}: made of {}\n", name, input);
  }
  return text;
}

std::optional<std::int32_t> findStrayIndex(std::span<const std::byte> indices, std::uint64_t rows) {
  const auto end = static_cast<std::int32_t>(std::min<std::uint64_t>(rows, std::numeric_limits<std::int32_t>::max()));
  const auto values = detail::asRecords<std::int32_t>(indices);
  const auto isStray = [end](std::int32_t index) { return (index < noRow) | (index >= end); };
  int anyIsStray = 0;  // with no early exit, the loop vectorises
  for (const std::int32_t index : values) anyIsStray |= isStray(index);
  return anyIsStray != 0 ? std::optional(*std::ranges::find_if(values, isStray)) : std::nullopt;
}

void StoredSource::offer(std::span<const StoredProduct> products, bool withLabels) {
  std::map<std::string, std::string> names;
  for (const StoredProduct& product : products) {
    const bool needsLabel = withLabels || std::ranges::count(products, outputPartOf(product), outputPartOf) > 1;
    names[product.name] = needsLabel ? product.name : outputPartOf(product);
  }
  for (const StoredProduct& product : products) {
    outputs_.emplace_back(this, names.at(product.name), *product.schema);
    contexts_[names.at(product.name)] = withProductsRenamed(product.context, names);
  }
}

}  // namespace penstock
