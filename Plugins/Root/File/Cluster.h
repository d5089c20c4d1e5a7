#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "Framework/StoredProducts.h"

namespace penstock::root {

// Consecutive events, column by column. Each becomes one of RNTuple's clusters.
struct Cluster {
  struct List {
    std::vector<std::uint64_t> offsets{0};
    std::vector<std::vector<std::byte>> columns;  // none, if it was not asked for

    std::uint64_t rowsOf(std::size_t event) const { return offsets[event + 1] - offsets[event]; }
    std::span<const std::byte> columnOf(std::size_t event, std::size_t index, const Column& column) const {
      return std::span(columns[index]).subspan(offsets[event] * column.rowBytes(), rowsOf(event) * column.rowBytes());
    }
  };

  std::vector<std::uint64_t> numbers;
  std::vector<std::uint64_t> runs;
  std::vector<std::uint64_t> events;
  std::vector<List> lists;  // by product
};

}  // namespace penstock::root
