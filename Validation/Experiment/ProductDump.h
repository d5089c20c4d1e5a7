#pragma once

// The file of the ProductDump output, which carries products from one build to another. After a line with the version
// and a line of columns for each product come the events: a number, then each product's row count and columns.
// Counts have 64 bits, and everything has the machine's byte order.

#include <filesystem>
#include <fstream>

#include "Framework/Event.h"

namespace penstock::experiment {

class DumpReader {
 public:
  // Throws Error unless the file has just these products, with these columns.
  DumpReader(std::filesystem::path path, std::vector<AnyInputs::Product> products);

  // The next event's number, unless the file has ended.
  std::optional<std::uint64_t> next();
  // Of that event, by product.
  std::span<const AnyView> views() const { return views_; }

 private:
  std::uint64_t readCount();
  const std::byte* take(std::uint64_t count, std::size_t bytesEach);

  std::filesystem::path path_;
  std::vector<AnyInputs::Product> products_;
  std::ifstream file_;
  std::uint64_t bytesLeft_ = 0;
  std::vector<std::vector<std::byte>> blocks_;
  std::vector<std::vector<const std::byte*>> columns_;
  std::vector<AnyView> views_;
};

}  // namespace penstock::experiment
