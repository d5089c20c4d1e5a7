#include "Plugins/Hdf5/File/Layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "Framework/ColumnType.h"

namespace penstock::hdf5 {
namespace {

PENSTOCK_COLLECTION(Text, (std::uint8_t, utf8, ""));

constexpr Column countColumn(std::string_view name) {
  return {name, "", NumberKind::Unsigned, sizeof(std::uint64_t), 1, ""};
}

}  // namespace

Layout::Layout(const std::vector<Product>& products)
    : kept(addTable("events", products)),
      skipped(addTable("skipped", {{"reason", &schemaOf<Text>()}})),
      skippedEarlier(addTable("skipped_earlier", {{"reason", &schemaOf<Text>()}})),
      skippingJob(addDataset("skipped_earlier", countColumn("job"))) {
  addLinks();
}

std::string Layout::groupOf(const std::string& productName) {
  std::string group = "products/";
  for (const char letter : productName) {
    group += letter == '/' || letter == '%' ? fmt::format("%{:X}", int{letter}) : std::string(1, letter);
  }
  return group;
}

std::string Layout::describe() const {
  std::string text;
  for (const List& list : kept.lists) {
    for (const Column& column : list.product.schema->columns) {
      text += fmt::format("{} of {}, {}: {} {}{}\n", list.product.name, list.product.schema->name, column.name,
                          typeName(column), column.unit, column.target);
    }
  }
  return text;
}

std::size_t Layout::addDataset(const std::string& group, const Column& column) {
  datasets.push_back({fmt::format("{}/{}", group, column.name), column});
  return datasets.size() - 1;
}

Layout::Table Layout::addTable(const std::string& group, const std::vector<Product>& products) {
  const auto add = [&](std::string_view name) { return addDataset(group, countColumn(name)); };
  Table table{add("number"), add("run"), add("event"), {}};
  for (const Product& product : products) {
    const std::string path = group == "events" ? groupOf(product.name) : group + '/' + product.name;
    table.lists.push_back({product, path, addDataset(path, countColumn("offsets"))});
    for (const Column& column : product.schema->columns) addDataset(path, column);
  }
  return table;
}

void Layout::addLinks() {
  for (std::size_t product = 0; product < kept.lists.size(); ++product) {
    for (std::size_t column = 0; column < kept.lists[product].columns(); ++column) {
      const std::string_view collection = kept.lists[product].product.schema->columns[column].target;
      if (collection.empty()) continue;
      links.push_back({product, column, {}});
      for (std::size_t target = 0; target < kept.lists.size(); ++target) {
        if (kept.lists[target].product.schema->name == collection) links.back().targets.push_back(target);
      }
    }
  }
}

std::optional<std::int32_t> Layout::Link::findStray(std::span<const std::byte> values,
                                                    const std::function<std::uint64_t(std::size_t)>& rowsOf) const {
  constexpr std::uint64_t mostRows = std::numeric_limits<std::int32_t>::max();
  std::uint64_t rows = targets.empty() ? mostRows : 0;
  for (const std::size_t target : targets) rows = std::clamp(rowsOf(target), rows, mostRows);
  const std::span indices(reinterpret_cast<const std::int32_t*>(values.data()), values.size() / sizeof(std::int32_t));
  const auto isStray = [end = static_cast<std::int32_t>(rows)](std::int32_t index) {
    return (index < noRow) | (index >= end);
  };
  int anyIsStray = 0;  // with no early exit, the loop vectorises
  for (const std::int32_t index : indices) anyIsStray |= isStray(index);
  return anyIsStray != 0 ? std::optional(*std::ranges::find_if(indices, isStray)) : std::nullopt;
}

std::string typeName(const Column& column) {
  return numberTypeName(column) + (column.numbersPerRow > 1 ? fmt::format("[{}]", column.numbersPerRow) : "");
}

}  // namespace penstock::hdf5
