#pragma once

// What a file holds, and under which names.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "Framework/Collection.h"

namespace penstock::hdf5 {

inline constexpr std::string_view formatName = "penstock-events";
inline constexpr std::uint64_t formatVersion = 1;

struct Provenance {
  std::string version;
  std::string job;
  std::string identity;
  std::set<std::string> hardware;  // each kind that has made a part of the file
  std::uint64_t shard = 0;
  std::uint64_t shards = 1;
  std::map<std::string, std::uint64_t> rejected;  // events, by the filter that turned them down
};

struct Product {
  std::string name;  // "label.output"
  const Schema* schema;
};

// Numbers the datasets. Each grows by rows, and only at its end.
class Layout {
 public:
  struct Dataset {
    std::string path;
    Column column;
  };
  // Any number of rows for each event: a dataset of offsets, then one for each column.
  struct List {
    Product product;
    std::string group;
    std::size_t offsets;

    std::size_t columns() const { return product.schema->columns.size(); }
    std::size_t column(std::size_t index) const { return offsets + 1 + index; }
  };
  // One row for each event, by rising number.
  struct Table {
    std::size_t number;
    std::size_t run;
    std::size_t event;
    std::vector<List> lists;
  };

  // The schemas must outlive it.
  explicit Layout(const std::vector<Product>& products);

  static std::string groupOf(const std::string& productName);
  // A line for each column. Files with the same text can be joined.
  std::string describe() const;

  std::vector<Dataset> datasets;
  Table kept;
  Table skipped;  // its one list is the text of the reason

 private:
  std::size_t addDataset(const std::string& group, const Column& column);
  Table addTable(const std::string& group);
  List addList(const std::string& group, const Product& product);
};

// "float32", or "int32[5]".
std::string typeName(const Column& column);

}  // namespace penstock::hdf5
