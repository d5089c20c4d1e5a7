#include "Plugins/Hdf5/File/Layout.h"

#include <fmt/format.h>

#include "Framework/ColumnType.h"

namespace penstock::hdf5 {
namespace {

PENSTOCK_COLLECTION(Text, (std::uint8_t, utf8, ""));

constexpr Column countColumn(std::string_view name) {
  return {name, "", NumberKind::Unsigned, sizeof(std::uint64_t), 1, ""};
}

}  // namespace

Layout::Layout(const std::vector<Product>& products) : kept(addTable("events")), skipped(addTable("skipped")) {
  skipped.lists.push_back(addList("skipped/reason", {"reason", &schemaOf<Text>()}));
  for (const Product& product : products) kept.lists.push_back(addList(groupOf(product.name), product));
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
  for (const auto& [path, column] : datasets) {
    text += fmt::format("{}: {} {}{}\n", path, typeName(column), column.unit, column.target);
  }
  return text;
}

std::size_t Layout::addDataset(const std::string& group, const Column& column) {
  datasets.push_back({fmt::format("{}/{}", group, column.name), column});
  return datasets.size() - 1;
}

Layout::Table Layout::addTable(const std::string& group) {
  const auto add = [&](std::string_view name) { return addDataset(group, countColumn(name)); };
  return {add("number"), add("run"), add("event"), {}};
}

Layout::List Layout::addList(const std::string& group, const Product& product) {
  List list{product, group, addDataset(group, countColumn("offsets"))};
  for (const Column& column : product.schema->columns) addDataset(group, column);
  return list;
}

std::string typeName(const Column& column) {
  return numberTypeName(column) + (column.numbersPerRow > 1 ? fmt::format("[{}]", column.numbersPerRow) : "");
}

}  // namespace penstock::hdf5
