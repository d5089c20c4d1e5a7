#pragma once

#include <deque>

#include "Framework/Component.h"
#include "Plugins/Hdf5/File/Attributes.h"
#include "Plugins/Hdf5/File/DatasetReader.h"
#include "Plugins/Hdf5/File/Description.h"

namespace penstock::hdf5 {

// A finished file. Any thread may read it. Every Error names the file and the cause.
class Reader {
 public:
  explicit Reader(std::filesystem::path path);
  // Nothing for a file of another kind.
  static std::optional<Provenance> provenanceOf(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  const Description& description() const { return description_; }
  const Layout& layout() const { return *layout_; }
  const DatasetReader& dataset(std::size_t number) const { return datasets_.at(number); }

  // "12 events in out.h5"
  std::string describeEvents() const;

  std::uint64_t size(const Layout::Table& table) const { return has(table) ? dataset(table.number).size() : 0; }
  // These are about the event at a position in its table.
  EventId id(const Layout::Table& table, std::uint64_t position) const;
  Rows rowsOf(const Layout::List& list, std::uint64_t position) const;

  std::vector<SkippedEvent> skipped(const Layout::Table& table) const;
  void keepPages(std::size_t most) const;
  void verifyChunks() const;
  [[noreturn]] void fail(const std::string& cause) const;

 private:
  bool has(const Layout::Table& table) const { return table.number < datasets_.size(); }
  void open();
  void readLayout(const TextHeap& heap);
  Column readColumn(const TextHeap& heap, const std::string& group, const std::string& name);
  void readDescription(const TextHeap& heap);
  void checkSizes(const Layout::Table& table) const;
  std::string_view keepText(std::string text) { return texts_.emplace_back(std::move(text)); }

  std::filesystem::path path_;
  Handle file_;
  Description description_;
  std::uint64_t jobDigest_ = 0;

  // What the layout points into.
  std::deque<std::string> texts_;
  std::deque<std::vector<Column>> columns_;
  std::deque<Schema> schemas_;
  std::optional<Layout> layout_;

  std::deque<DatasetReader> datasets_;
};

}  // namespace penstock::hdf5
