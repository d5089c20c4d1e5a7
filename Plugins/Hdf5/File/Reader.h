#pragma once

#include <array>
#include <deque>
#include <filesystem>
#include <optional>
#include <span>

#include "Framework/Component.h"
#include "Plugins/Hdf5/File/Layout.h"
#include "Plugins/Hdf5/File/Library.h"

namespace penstock::hdf5 {

// A finished file. Any thread may read it. Every Error names the file and the cause.
class Reader {
 public:
  struct Rows {
    std::uint64_t first;
    std::uint64_t count;
  };

  // The slots of a job read at many places at once, and need many inflated chunks kept.
  enum class Access : std::uint8_t { InOrder, Scattered };

  explicit Reader(std::filesystem::path path, Access access = Access::InOrder);

  const std::filesystem::path& path() const { return path_; }
  const Provenance& provenance() const { return provenance_; }
  unsigned compression() const { return compression_; }
  const Layout& layout() const { return *layout_; }

  // "12 events in out.h5"
  std::string describeEvents() const;

  std::uint64_t size(std::size_t dataset) const { return datasets_[dataset].rows; }
  std::uint64_t storedBytes(std::size_t dataset) const;
  void read(std::size_t dataset, Rows rows, void* to) const;

  // From a dataset of numbers, identifiers or offsets. Its neighbours are kept for the next call.
  std::uint64_t value(std::size_t dataset, std::uint64_t row) const;
  EventId id(const Layout::Table& table, std::uint64_t position) const;
  // Of the event at this position in the list's table.
  Rows rowsOf(const Layout::List& list, std::uint64_t position) const;

 private:
  struct Page {
    std::uint64_t first = 0;
    std::vector<std::uint64_t> values;
  };
  struct OpenDataset {
    Handle handle;
    std::uint64_t rows;
    mutable std::array<Page, 4> pages{};
  };

  void open();
  void readProvenance();
  Product readProduct(const std::string& name);
  Column readColumn(const std::string& group, const std::string& name);
  OpenDataset openDataset(const Layout::Dataset& dataset) const;
  void checkSizes(const Layout::Table& table) const;
  std::string_view keepText(std::string text) { return texts_.emplace_back(std::move(text)); }
  [[noreturn]] void fail(const std::string& cause) const;

  std::filesystem::path path_;
  Access access_;
  Handle file_;
  Provenance provenance_;
  unsigned compression_ = 0;

  // What the layout points into.
  std::deque<std::string> texts_;
  std::deque<std::vector<Column>> columns_;
  std::deque<Schema> schemas_;
  std::optional<Layout> layout_;

  std::vector<OpenDataset> datasets_;
  mutable std::mutex pagesMutex_;
};

}  // namespace penstock::hdf5
