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

Layout::Layout(const std::vector<StoredProduct>& products)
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

std::vector<StoredProduct> Layout::products() const {
  std::vector<StoredProduct> all;
  for (const List& list : kept.lists) all.push_back(list.product);
  return all;
}

std::size_t Layout::addDataset(const std::string& group, const Column& column) {
  datasets.push_back({fmt::format("{}/{}", group, column.name), column});
  return datasets.size() - 1;
}

Layout::Table Layout::addTable(const std::string& group, const std::vector<StoredProduct>& products) {
  const auto add = [&](std::string_view name) { return addDataset(group, countColumn(name)); };
  Table table{add("number"), add("run"), add("event"), {}};
  for (const StoredProduct& product : products) {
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
  std::uint64_t rows = targets.empty() ? std::numeric_limits<std::uint64_t>::max() : 0;
  for (const std::size_t target : targets) rows = std::max(rows, rowsOf(target));
  return findStrayIndex(values, rows);
}

std::string typeName(const Column& column) {
  return numberTypeName(column) + (column.numbersPerRow > 1 ? fmt::format("[{}]", column.numbersPerRow) : "");
}

}  // namespace penstock::hdf5
