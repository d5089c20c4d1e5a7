#pragma once

// The file of the ProductDump output, which carries products from one build to another. After a line with the version
// and a line of columns for each product come the events: a number, then each product's row count and columns.
// Counts have 64 bits, and everything has the machine's byte order.

#include <filesystem>
#include <fstream>

#include "Validation/Compare/Rows.h"

namespace penstock::experiment {

class DumpReader {
 public:
  // Throws Error unless the file has just these products, with these columns.
  DumpReader(std::filesystem::path path, std::span<const compare::Product> products);

  // Adds the next event's products to `views` and returns its number, unless the file has ended.
  std::optional<std::uint64_t> next(compare::StoredViews& views);

 private:
  std::uint64_t readCount();
  std::vector<std::byte> take(std::uint64_t count, std::size_t bytesEach);

  std::filesystem::path path_;
  std::span<const compare::Product> products_;
  std::ifstream file_;
  std::uint64_t bytesLeft_ = 0;
};

}  // namespace penstock::experiment
