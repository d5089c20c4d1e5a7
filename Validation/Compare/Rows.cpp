#include "Validation/Compare/Rows.h"

#include <fmt/format.h>

#include <cstring>

#include "Framework/ColumnType.h"
#include "Framework/Digest.h"

namespace penstock::compare {
namespace {

template <class T>
T load(std::span<const std::byte> bytes, std::size_t position) {
  T number{};
  std::memcpy(&number, bytes.data() + position * sizeof number, sizeof number);
  return number;
}

}  // namespace

std::uint64_t Numbers::bits(std::size_t position) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &bytes_[position * column_->numberBytes], column_->numberBytes);
  return bits;
}

long double Numbers::value(std::size_t position) const {
  return withNumberType(*column_, [&]<class T>(T) -> long double { return load<T>(bytes_, position); });
}

std::string Numbers::text(std::size_t position) const {
  return withNumberType(*column_, [&]<class T>(T) { return fmt::format("{}", load<T>(bytes_, position)); });
}

Rows::Rows(std::span<const Product> products, std::span<const AnyView> views)
    : products_(products), views_(views), keys_(products.size()) {
  std::vector<bool> visited(products.size());
  for (std::size_t product = 0; product < products.size(); ++product) findKeys(product, visited);
}

void Rows::findKeys(std::size_t product, std::vector<bool>& visited) {
  const std::vector<std::size_t>& keyColumns = products_[product].rules.key;
  if (visited[product] || keyColumns.empty()) return;
  visited[product] = true;
  std::vector<std::uint64_t> keys(size(product));
  for (const std::size_t column : keyColumns) {
    if (const auto target = products_[product].keyedTargets[column]) findKeys(*target, visited);
    for (std::size_t row = 0; row < keys.size(); ++row) keys[row] = hashRow(keys[row], product, column, row);
  }
  keys_[product] = std::move(keys);
}

Numbers Rows::numbers(std::size_t product, std::size_t column) const {
  return {products_[product].schema->columns[column], views_[product].column(column)};
}

std::uint64_t Rows::identity(std::size_t product, std::size_t column, std::size_t position) const {
  const std::uint64_t bits = numbers(product, column).bits(position);
  const std::optional<std::size_t> target = products_[product].keyedTargets[column];
  return target && bits < keys_[*target].size() ? keys_[*target][bits] : bits;
}

std::uint64_t Rows::hashRow(std::uint64_t seed, std::size_t product, std::size_t column, std::size_t row) const {
  const std::size_t width = products_[product].schema->columns[column].numbersPerRow;
  for (std::size_t position = row * width; position < (row + 1) * width; ++position) {
    const std::uint64_t word = identity(product, column, position);
    seed = digestOf(std::as_bytes(std::span(&word, 1)), seed);
  }
  return seed;
}

std::uint64_t Rows::digest(std::size_t product, std::size_t column) const {
  const bool isKeyed = !products_[product].rules.key.empty();
  if (!isKeyed && !products_[product].keyedTargets[column]) return digestOf(views_[product].column(column));
  std::uint64_t sum = 0;
  for (std::size_t row = 0; row < size(product); ++row) {
    sum += hashRow(isKeyed ? keys_[product][row] : row, product, column, row);
  }
  return sum;
}

void StoredViews::add(const Schema& schema, std::size_t rows,
                      const std::function<std::vector<std::byte>(std::size_t)>& readColumn) {
  std::vector<const std::byte*>& pointers = pointers_.emplace_back();
  for (std::size_t column = 0; column < schema.columns.size(); ++column)
    pointers.push_back(columns_.emplace_back(readColumn(column)).data());
  views_.push_back({&schema, rows, pointers.data()});
}

void StoredViews::add(const AnyView& view, std::size_t firstRow, std::size_t endRow) {
  add(*view.schema, endRow - firstRow, [&](std::size_t column) {
    const std::byte* start = view.column(column).data();
    const std::size_t rowBytes = view.schema->columns[column].rowBytes();
    return std::vector(start + firstRow * rowBytes, start + endRow * rowBytes);
  });
}

}  // namespace penstock::compare
