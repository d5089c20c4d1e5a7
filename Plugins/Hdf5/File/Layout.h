#pragma once

// The datasets that a file holds, and their names.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "Framework/StoredProducts.h"

namespace penstock::hdf5 {

// Numbers the datasets. Each grows by rows, and only at its end.
class Layout {
 public:
  struct Dataset {
    std::string path;
    Column column;
  };
  // Any number of rows for each event: a dataset of offsets, then one for each column.
  struct List {
    StoredProduct product;
    std::string group;
    std::size_t offsets;

    std::size_t columns() const { return product.schema->columns.size(); }
    std::size_t column(std::size_t index) const { return offsets + 1 + index; }
  };
  // One row for each event.
  struct Table {
    std::size_t number;
    std::size_t run;
    std::size_t event;
    std::vector<List> lists;
  };
  // An index column, and the stored products of the collection that it points into.
  struct Link {
    std::size_t product;
    std::size_t column;
    std::vector<std::size_t> targets;

    // The first of one event's `values` that is neither noRow nor a row of a target. `rowsOf` takes a product.
    std::optional<std::int32_t> findStray(std::span<const std::byte> values,
                                          const std::function<std::uint64_t(std::size_t)>& rowsOf) const;
  };

  // The schemas must outlive it.
  explicit Layout(const std::vector<StoredProduct>& products);

  static std::string groupOf(const std::string& productName);
  std::vector<StoredProduct> products() const;
  std::string describe() const { return describeProducts(products()); }
  std::size_t datasetOf(const Link& link) const { return kept.lists[link.product].column(link.column); }

  std::vector<Dataset> datasets;
  std::vector<Link> links;
  Table kept;
  Table skipped;         // its one list is the text of the reason
  Table skippedEarlier;  // the same. Its datasets are the last, since a file may lack them
  std::size_t skippingJob;

 private:
  std::size_t addDataset(const std::string& group, const Column& column);
  Table addTable(const std::string& group, const std::vector<StoredProduct>& products);
  void addLinks();
};

// "float32", or "int32[5]".
std::string typeName(const Column& column);

}  // namespace penstock::hdf5
