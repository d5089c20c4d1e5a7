#pragma once

#include <filesystem>

#include "Plugins/Hdf5/File/Layout.h"
#include "Plugins/Hdf5/File/Library.h"

namespace penstock::hdf5 {

struct Rows {
  std::uint64_t first;
  std::uint64_t count;
};

struct Shape {
  Shape(hid_t dataset, const std::string& path);

  std::uint64_t rows;
  std::uint64_t numbersPerRow;
};

// One dataset, for any thread. A checksum covers a whole chunk, so it reads whole chunks, as pages, and keeps a few.
class DatasetReader {
 public:
  // Hold the library's lock. `file` is open on `path`.
  DatasetReader(const std::filesystem::path& path, hid_t file, const Layout::Dataset& described);

  std::uint64_t size() const { return size_; }
  std::uint64_t storedBytes() const;
  std::size_t pageBytes() const { return std::min(pageRows_, size_) * described_.column.rowBytes(); }
  // One is enough to read in order.
  void keepPages(std::size_t most) const { mostPages_ = most; }

  // Shows the rows, which must exist, a piece at a time.
  void visit(Rows rows, const std::function<void(std::string_view)>& use) const;
  void read(Rows rows, void* to) const;
  // Of a dataset of numbers, identifiers or offsets.
  std::uint64_t operator[](std::uint64_t row) const;

 private:
  struct Page {
    std::optional<std::uint64_t> firstRow;
    std::uint64_t unreadRows = 0;
    std::string bytes;
  };

  Page& pageFrom(std::uint64_t firstRow) const;
  bool loadChunk(std::uint64_t firstRow, std::string& bytes) const;
  void loadRows(Rows rows, std::string& bytes) const;

  const std::filesystem::path& path_;
  const Layout::Dataset& described_;
  Handle handle_;
  std::uint64_t size_;
  std::uint64_t pageRows_;
  bool hasPlainChunks_;     // each is the rows as they lie in memory, then their checksum
  bool mayHaveZeroChunks_;  // a chunk that was wiped, checksum and all, still matches it

  mutable std::mutex mutex_;  // taken before the library's lock
  mutable std::size_t mostPages_ = 1;
  mutable std::vector<Page> pages_;  // the oldest first
};

}  // namespace penstock::hdf5
