#include "Plugins/Hdf5/Store/ChunkStore.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "Framework/Error.h"

namespace penstock::hdf5 {
namespace {

constexpr unsigned writerThreads = 8;
constexpr unsigned mostChunksInFlight = 32;
// A reader has to inflate a whole chunk for any row of it.
constexpr std::size_t plainChunkBytes = 1 << 20;
constexpr std::size_t compressedChunkBytes = 256 << 10;
// Direct writes inside a file's reserved room can run side by side; those that lengthen it take turns.
constexpr std::uint64_t mostReservedBytes = 256 << 20;

std::uint64_t wholeBlocks(std::uint64_t bytes) {
  return (bytes + File::blockBytes - 1) / File::blockBytes * File::blockBytes;
}

// HDF5's shuffle filter, then its deflate filter. Returns the new length.
std::size_t compressInPlace(std::span<std::byte> room, std::size_t bytes, std::size_t numberBytes, unsigned level) {
  const auto shuffled = std::make_unique_for_overwrite<Bytef[]>(bytes);
  const std::size_t numbers = bytes / numberBytes;
  for (std::size_t place = 0; place < numberBytes; ++place) {
    for (std::size_t number = 0; number < numbers; ++number) {
      shuffled[place * numbers + number] = std::to_integer<Bytef>(room[number * numberBytes + place]);
    }
  }
  uLongf length = room.size();
  const int status =
      compress2(reinterpret_cast<Bytef*>(room.data()), &length, shuffled.get(), bytes, static_cast<int>(level));
  if (status != Z_OK) throw Error(fmt::format("cannot compress a chunk: {}", zError(status)));
  return length;
}

}  // namespace

ChunkStore::ChunkStore(const std::filesystem::path& path, const Layout& layout, unsigned compression, State earlier)
    : file_(path, O_WRONLY | O_CREAT),
      layout_(layout),
      compression_(compression),
      chunks_(std::move(earlier.chunks)),
      end_(earlier.end),
      reservedEnd_(earlier.end),
      background_(writerThreads, mostChunksInFlight) {
  file_.resize(end_);
  for (const Layout::Dataset& dataset : layout.datasets) {
    const std::size_t rowBytes = dataset.column.rowBytes();
    const std::size_t rows = (compression > 0 ? compressedChunkBytes : plainChunkBytes) / rowBytes;
    tails_.push_back({std::max<std::size_t>(rows, 1) * rowBytes});
    memoryBytes_ = std::max<std::size_t>(memoryBytes_, wholeBlocks(compressBound(tails_.back().chunkBytes)));
  }
  if (chunks_.empty()) {
    chunks_.resize(tails_.size());
    for (const Layout::Table* table : {&layout.kept, &layout.skipped}) {
      for (const Layout::List& list : table->lists) appendValue(list.offsets, 0);
    }
  }
  for (std::size_t dataset = 0; dataset < earlier.tails.size(); ++dataset) {
    append(dataset, std::as_bytes(std::span(earlier.tails[dataset])));
  }
}

std::uint64_t ChunkStore::rows(std::size_t dataset) const {
  const Tail& tail = tails_[dataset];
  return (chunks_[dataset].size() * tail.chunkBytes + tail.bytes) / layout_.datasets[dataset].column.rowBytes();
}

void ChunkStore::bypassCache() {
  file_.bypassCache();
  reservesAhead_ = true;
}

void ChunkStore::appendEvent(const Layout::Table& table, std::uint64_t number, EventId id) {
  appendValue(table.number, number);
  appendValue(table.run, id.run);
  appendValue(table.event, id.event);
}

void ChunkStore::append(std::size_t dataset, std::span<const std::byte> bytes) {
  Tail& tail = tails_[dataset];
  while (!bytes.empty()) {
    if (!tail.memory) tail.memory = takeMemory();
    const std::size_t count = std::min(bytes.size(), tail.chunkBytes - tail.bytes);
    std::memcpy(tail.memory.get() + tail.bytes, bytes.data(), count);
    tail.bytes += count;
    bytes = bytes.subspan(count);
    if (tail.bytes == tail.chunkBytes) submitTail(dataset, tail.bytes);
  }
}

ChunkStore::Memory ChunkStore::takeMemory() {
  const std::scoped_lock lock(mutex_);
  if (spareMemory_.empty()) {
    static constexpr std::align_val_t alignment{File::blockBytes};
    return {static_cast<std::byte*>(::operator new(memoryBytes_, alignment)),
            [](std::byte* memory) { ::operator delete(memory, alignment); }};
  }
  Memory memory = std::move(spareMemory_.back());
  spareMemory_.pop_back();
  return memory;
}

// As a chunk of `bytes`, which may be more than it holds.
void ChunkStore::submitTail(std::size_t dataset, std::size_t bytes) {
  Tail& tail = tails_[dataset];
  std::memset(tail.memory.get() + tail.bytes, 0, bytes - tail.bytes);
  tail.bytes = 0;
  const std::size_t chunk = chunks_[dataset].size();
  {
    const std::scoped_lock lock(mutex_);
    chunks_[dataset].emplace_back();
  }
  background_.submit([=, this, memory = std::move(tail.memory)] { writeChunk(dataset, chunk, memory, bytes); });
}

void ChunkStore::writeChunk(std::size_t dataset, std::size_t chunk, const Memory& memory, std::size_t bytes) {
  const std::span room(memory.get(), memoryBytes_);
  if (compression_ > 0)
    bytes = compressInPlace(room, bytes, layout_.datasets[dataset].column.numberBytes, compression_);
  const std::span blocks = room.first(wholeBlocks(bytes));
  std::ranges::fill(blocks.subspan(bytes), std::byte{});

  std::unique_lock lock(mutex_);
  const std::uint64_t address = std::exchange(end_, end_ + blocks.size());
  chunks_[dataset][chunk] = {address, bytes};
  const bool needsRoom = reservesAhead_ && end_ > reservedEnd_;
  if (needsRoom) reservedEnd_ = end_ + wholeBlocks(std::min(end_ / 4, mostReservedBytes));
  const std::uint64_t reservedBytes = reservedEnd_ - address;
  lock.unlock();

  if (needsRoom) file_.reserve(address, reservedBytes);
  file_.writeAt(address, blocks);
  lock.lock();
  spareMemory_.push_back(memory);
}

void ChunkStore::checkpoint(std::function<void(const State&)> save) {
  background_.wait();
  saved_.end = end_;
  saved_.chunks = chunks_;
  saved_.tails.resize(tails_.size());
  for (std::size_t dataset = 0; dataset < tails_.size(); ++dataset) {
    const Tail& tail = tails_[dataset];
    const auto* const start = reinterpret_cast<const char*>(tail.memory.get());
    saved_.tails[dataset].reserve(tail.chunkBytes);
    saved_.tails[dataset].assign(start, start + tail.bytes);
  }
  background_.submit([this, save = std::move(save)] {
    file_.sync();
    save(saved_);
  });
}

void ChunkStore::settle() {
  background_.wait();
  file_.resize(end_);
  reservedEnd_ = end_;
}

std::vector<ChunkStore::Dataset> ChunkStore::finish() {
  std::vector<Dataset> datasets;
  for (std::size_t dataset = 0; dataset < tails_.size(); ++dataset) {
    const Tail& tail = tails_[dataset];
    // All chunks of a dataset have one size, so only a lone one can be shorter.
    const std::size_t chunkBytes = chunks_[dataset].empty() ? tail.bytes : tail.chunkBytes;
    datasets.push_back({rows(dataset), chunkBytes / layout_.datasets[dataset].column.rowBytes(), {}});
    if (tail.bytes > 0) submitTail(dataset, chunkBytes);
  }
  settle();
  for (std::size_t dataset = 0; dataset < tails_.size(); ++dataset) datasets[dataset].chunks.swap(chunks_[dataset]);
  return datasets;
}

}  // namespace penstock::hdf5
