#pragma once

// One event's products in one arm, read through their column lists alone.

#include <functional>

#include "Validation/Compare/Products.h"

namespace penstock::compare {

// A column's numbers, counted over all rows and, in an array, within each row.
class Numbers {
 public:
  Numbers(const Column& column, std::span<const std::byte> bytes) : column_(&column), bytes_(bytes) {}

  std::span<const std::byte> bytes() const { return bytes_; }
  std::uint64_t bits(std::size_t position) const;
  // Wide enough for any 64-bit integer.
  long double value(std::size_t position) const;
  // With just enough digits to tell it from its neighbours.
  std::string text(std::size_t position) const;

 private:
  const Column* column_;
  std::span<const std::byte> bytes_;
};

class Rows {
 public:
  // One view for each product. Both must outlive this.
  Rows(std::span<const Product> products, std::span<const AnyView> views);

  std::size_t size(std::size_t product) const { return views_[product].size; }
  Numbers numbers(std::size_t product, std::size_t column) const;
  // By row, a hash of the key columns. Empty for a product with a fixed order.
  const std::vector<std::uint64_t>& keys(std::size_t product) const { return keys_[product]; }
  // What both arms must share: a number's bits, or the key of the object that an index points at.
  std::uint64_t identity(std::size_t product, std::size_t column, std::size_t position) const;
  // Equal for equal columns, in whatever order the rows of keyed products are.
  std::uint64_t digest(std::size_t product, std::size_t column) const;

 private:
  void findKeys(std::size_t product, std::vector<bool>& visited);
  std::uint64_t hashRow(std::uint64_t seed, std::size_t product, std::size_t column, std::size_t row) const;

  std::span<const Product> products_;
  std::span<const AnyView> views_;
  std::vector<std::vector<std::uint64_t>> keys_;
};

// A copy of an event's products that outlasts its job.
class StoredViews {
 public:
  explicit StoredViews(std::span<const AnyView> views = {}) {
    for (const AnyView& view : views) add(view, 0, view.size);
  }

  void add(const AnyView& view, std::size_t firstRow, std::size_t endRow);
  void add(const Schema& schema, std::size_t rows,
           const std::function<std::vector<std::byte>(std::size_t)>& readColumn);

  std::span<const AnyView> views() const { return views_; }

 private:
  std::vector<std::vector<std::byte>> columns_;
  std::vector<std::vector<const std::byte*>> pointers_;
  std::vector<AnyView> views_;
};

}  // namespace penstock::compare
