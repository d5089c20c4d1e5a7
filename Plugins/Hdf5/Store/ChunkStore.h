#pragma once

#include <boost/align/aligned_allocator.hpp>
#include <mutex>

#include "Framework/BackgroundWork.h"
#include "Framework/Component.h"
#include "Plugins/Hdf5/File/Layout.h"
#include "Plugins/Hdf5/Store/ChunkFile.h"

namespace penstock::hdf5 {

// Gathers each dataset's rows into chunks as HDF5 stores them, and appends those to one file in the background. It
// makes no HDF5 call, and never touches a chunk again, so that no crash can spoil what a checkpoint has listed.
class ChunkStore {
 public:
  // The first block is left for HDF5's superblock.
  static constexpr std::uint64_t firstAddress = File::blockBytes;
  // A reader takes a whole chunk for any row of it.
  static constexpr std::uint64_t fullChunkBytes = 256 << 10;

  using Bytes =
      std::basic_string<char, std::char_traits<char>, boost::alignment::aligned_allocator<char, File::blockBytes>>;
  struct Extent {
    std::uint64_t address;
    std::uint64_t bytes;
  };
  struct Dataset {
    std::vector<Extent> chunks;
    Bytes tail;  // the rows that do not fill a chunk yet
    std::uint64_t zeroChunks = 0;
  };
  // With the file up to `end`, all that the store holds.
  struct State {
    bool suits(const Layout& layout) const;

    std::uint64_t chunkBytes = fullChunkBytes;
    std::uint64_t end = firstAddress;
    std::vector<Dataset> datasets{};  // none for a new file
  };
  struct Finished {
    std::uint64_t rows;
    std::uint64_t chunkRows;
    const Dataset& stored;
  };

  // The most that a store and its checkpoints take, apart from the lists of chunks.
  static std::size_t memoryFor(const Layout& layout, std::uint64_t chunkBytes);
  static std::uint64_t chunkBytesWithin(const Layout& layout, std::size_t memory);

  // Cuts the file back to `state`, which it then keeps up to date. `compression` is deflate's level, or 0.
  ChunkStore(const std::filesystem::path& path, const Layout& layout, unsigned compression, State& state);

  const File& file() const { return file_.file(); }
  const Layout& layout() const { return layout_; }
  std::uint64_t rows(std::size_t dataset) const;

  // An event is its identifiers, then for each list of the table the rows of each column and their end.
  void appendEvent(const Layout::Table& table, std::uint64_t number, EventId id);
  void appendSkipped(const Layout::Table& table, const SkippedEvent& event);
  // Several threads may append at once, each to datasets of its own.
  void append(std::size_t dataset, std::string_view bytes);
  void appendValue(std::size_t dataset, std::uint64_t value);

  // The state may be read from then until the next append.
  void wait() { background_.wait(); }
  // Calls `then` in the background, once all that was waited for is on the disk.
  void flush(std::function<void()> then);
  // Writes the tails too, after which nothing may be appended. The file then ends with the last chunk.
  std::vector<Finished> finish();

 private:
  Bytes takeRoom();
  void submitTail(std::size_t dataset);
  void writeChunk(std::size_t dataset, std::size_t chunk, Bytes bytes);

  ChunkFile file_;
  const Layout& layout_;
  unsigned compression_;
  std::vector<std::size_t> fullTails_;  // their bytes, by dataset

  // For `end`, places in the file, the chunks, their zeros and the spare room. Only a dataset's appender lengthens its
  // list.
  std::mutex mutex_;
  State& state_;
  std::vector<Bytes> spareRoom_;

  BackgroundWork background_;  // last, so that its tasks end first
};

}  // namespace penstock::hdf5
