#pragma once

#include <memory>
#include <mutex>

#include "Framework/BackgroundWork.h"
#include "Framework/Component.h"
#include "Plugins/Hdf5/File/Layout.h"
#include "Plugins/Hdf5/Store/File.h"

namespace penstock::hdf5 {

struct Extent {
  std::uint64_t address;
  std::uint64_t bytes;
};

// Gathers each dataset's rows into chunks as HDF5 stores them, and appends those to one file in the background. It
// makes no HDF5 call, and never touches a chunk again, so that no crash can spoil what a checkpoint has listed.
class ChunkStore {
 public:
  // The first block is left for HDF5's superblock.
  static constexpr std::uint64_t firstAddress = File::blockBytes;

  // With the file up to `end`, all that the store holds. The lists go by dataset, and are empty for a new file.
  struct State {
    std::uint64_t end = firstAddress;
    std::vector<std::vector<Extent>> chunks;
    std::vector<std::string> tails;  // the rows that do not fill a chunk yet
  };
  struct Dataset {
    std::uint64_t rows;
    std::uint64_t chunkRows;
    std::vector<Extent> chunks;
  };

  // Cuts the file back to `earlier`. `compression` is deflate's level, or 0.
  ChunkStore(const std::filesystem::path& path, const Layout& layout, unsigned compression, State earlier);

  const File& file() const { return file_; }
  const Layout& layout() const { return layout_; }
  unsigned compression() const { return compression_; }
  std::uint64_t rows(std::size_t dataset) const;
  // Call it before appending.
  void bypassCache();

  // An event is its identifiers, then for each list of the table the rows of each column and their end.
  void appendEvent(const Layout::Table& table, std::uint64_t number, EventId id);
  void append(std::size_t dataset, std::span<const std::byte> bytes);
  void appendValue(std::size_t dataset, std::uint64_t value) { append(dataset, std::as_bytes(std::span(&value, 1))); }

  // Calls `save` in the background, once all that has been appended is on the disk or in the state.
  void checkpoint(std::function<void(const State&)> save);
  // Waits for the background, and gives back the room that was reserved ahead.
  void settle();
  // Writes the tails too, after which nothing may be appended. The file then ends with the last chunk.
  std::vector<Dataset> finish();

 private:
  using Memory = std::shared_ptr<std::byte>;
  struct Tail {
    std::size_t chunkBytes;
    Memory memory{};
    std::size_t bytes = 0;
  };

  Memory takeMemory();
  void submitTail(std::size_t dataset, std::size_t bytes);
  void writeChunk(std::size_t dataset, std::size_t chunk, const Memory& memory, std::size_t bytes);

  File file_;
  const Layout& layout_;
  unsigned compression_;
  std::vector<Tail> tails_;
  std::size_t memoryBytes_ = 0;
  bool reservesAhead_ = false;
  State saved_;  // used again: each thread's heap would hold on to a copy that it had freed

  std::mutex mutex_;  // for the members below; only the appending thread changes the lists' lengths
  std::vector<std::vector<Extent>> chunks_;
  std::vector<Memory> spareMemory_;
  std::uint64_t end_;
  std::uint64_t reservedEnd_;

  BackgroundWork background_;  // last, so that its tasks end first
};

}  // namespace penstock::hdf5
