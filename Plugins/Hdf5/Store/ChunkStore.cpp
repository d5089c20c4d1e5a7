#include "Plugins/Hdf5/Store/ChunkStore.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <utility>

#include "Framework/Error.h"
#include "Plugins/Hdf5/File/Fletcher32.h"

namespace penstock::hdf5 {
namespace {

constexpr unsigned writerThreads = 8;
constexpr unsigned mostChunksInFlight = 64;

std::uint64_t wholeBlocks(std::uint64_t bytes) {
  return (bytes + File::blockBytes - 1) / File::blockBytes * File::blockBytes;
}

std::size_t fullTailOf(const Layout::Dataset& dataset, std::uint64_t chunkBytes) {
  const std::size_t rowBytes = dataset.column.rowBytes();
  return std::max<std::size_t>((chunkBytes - checksumBytes) / rowBytes, 1) * rowBytes;
}

// HDF5's shuffle filter, then its deflate filter.
void shuffleAndDeflate(ChunkStore::Bytes& bytes, std::size_t numberBytes, unsigned level) {
  const std::size_t size = bytes.size();
  const auto shuffled = std::make_unique_for_overwrite<Bytef[]>(size);
  const char* const plain = bytes.data();
  const std::size_t numbers = size / numberBytes;
  for (std::size_t place = 0; place < numberBytes; ++place) {
    for (std::size_t number = 0; number < numbers; ++number) {
      shuffled[place * numbers + number] = static_cast<Bytef>(plain[number * numberBytes + place]);
    }
  }
  uLongf length = compressBound(size);
  bytes.resize(length);
  const int status =
      compress2(reinterpret_cast<Bytef*>(bytes.data()), &length, shuffled.get(), size, static_cast<int>(level));
  if (status != Z_OK) throw Error(fmt::format("cannot compress a chunk: {}", zError(status)));
  bytes.resize(length);
}

}  // namespace

bool ChunkStore::State::suits(const Layout& layout) const {
  const auto isSound = [&](const Dataset& dataset, const Layout::Dataset& described) {
    const auto isInFile = [&](Extent chunk) {
      return chunk.address >= firstAddress && chunk.address < end && chunk.bytes <= end - chunk.address;
    };
    return dataset.tail.size() < fullTailOf(described, chunkBytes) && std::ranges::all_of(dataset.chunks, isInFile);
  };
  return chunkBytes >= File::blockBytes && chunkBytes <= fullChunkBytes && end >= firstAddress &&
         std::ranges::equal(datasets, layout.datasets, isSound);
}

// A checkpoint holds a copy of each tail, and two while it grows. A thread that compresses has a copy of its chunk.
std::size_t ChunkStore::memoryFor(const Layout& layout, std::uint64_t chunkBytes) {
  std::size_t largest = chunkBytes;
  for (const Layout::Dataset& dataset : layout.datasets) largest = std::max(largest, dataset.column.rowBytes());
  return (3 * layout.datasets.size() + mostChunksInFlight + writerThreads) * largest;
}

std::uint64_t ChunkStore::chunkBytesWithin(const Layout& layout, std::size_t memory) {
  std::uint64_t bytes = fullChunkBytes;
  while (bytes > File::blockBytes && memoryFor(layout, bytes) > memory) bytes /= 2;
  return bytes;
}

ChunkStore::ChunkStore(const std::filesystem::path& path, const Layout& layout, unsigned compression, State& state)
    : file_(path, state.end),
      layout_(layout),
      compression_(compression),
      state_(state),
      background_(writerThreads, mostChunksInFlight) {
  for (const Layout::Dataset& dataset : layout.datasets) fullTails_.push_back(fullTailOf(dataset, state.chunkBytes));
  const bool isNew = state.datasets.empty();
  state.datasets.resize(layout.datasets.size());
  for (Dataset& dataset : state.datasets) dataset.tail = std::move(takeRoom().append(dataset.tail));
  if (!isNew) return;
  for (const Layout::Table* table : {&layout.kept, &layout.skipped, &layout.skippedEarlier}) {
    for (const Layout::List& list : table->lists) appendValue(list.offsets, 0);
  }
}

std::uint64_t ChunkStore::rows(std::size_t dataset) const {
  const auto& [chunks, tail, zeroChunks] = state_.datasets[dataset];
  return (chunks.size() * fullTails_[dataset] + tail.size()) / layout_.datasets[dataset].column.rowBytes();
}

void ChunkStore::appendEvent(const Layout::Table& table, std::uint64_t number, EventId id) {
  appendValue(table.number, number);
  appendValue(table.run, id.run);
  appendValue(table.event, id.event);
}

void ChunkStore::appendSkipped(const Layout::Table& table, const SkippedEvent& event) {
  const Layout::List& reasons = table.lists.front();
  appendEvent(table, event.number, event.id);
  append(reasons.column(0), event.module + ": " + event.cause);
  appendValue(reasons.offsets, rows(reasons.column(0)));
  if (&table == &layout_.skippedEarlier) appendValue(layout_.skippingJob, event.job);
}

void ChunkStore::append(std::size_t dataset, std::string_view bytes) {
  Bytes& tail = state_.datasets[dataset].tail;
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, fullTails_[dataset] - tail.size());
    tail += piece;
    bytes.remove_prefix(piece.size());
    if (tail.size() == fullTails_[dataset]) submitTail(dataset);
  }
}

void ChunkStore::appendValue(std::size_t dataset, std::uint64_t value) {
  append(dataset, {reinterpret_cast<const char*>(&value), sizeof value});
}

ChunkStore::Bytes ChunkStore::takeRoom() {
  const std::scoped_lock lock(mutex_);
  const std::size_t roomBytes = state_.chunkBytes + (compression_ > 0 ? File::blockBytes : 0);
  if (spareRoom_.empty()) spareRoom_.emplace_back().reserve(roomBytes);
  Bytes room = std::move(spareRoom_.back());
  spareRoom_.pop_back();
  room.clear();
  return room;
}

void ChunkStore::submitTail(std::size_t dataset) {
  Dataset& stored = state_.datasets[dataset];
  const std::size_t chunk = stored.chunks.size();
  {
    const std::scoped_lock lock(mutex_);
    stored.chunks.emplace_back();
  }
  background_.submit([=, this, bytes = std::exchange(stored.tail, takeRoom())]() mutable {
    writeChunk(dataset, chunk, std::move(bytes));
  });
}

void ChunkStore::writeChunk(std::size_t dataset, std::size_t chunk, Bytes bytes) {
  if (compression_ > 0) shuffleAndDeflate(bytes, layout_.datasets[dataset].column.numberBytes, compression_);
  const std::uint32_t checksum = fletcher32(bytes);
  const std::size_t size = bytes.append(reinterpret_cast<const char*>(&checksum), checksumBytes).size();
  bytes.resize(wholeBlocks(size));

  std::unique_lock lock(mutex_);
  const std::uint64_t address = std::exchange(state_.end, state_.end + bytes.size());
  state_.datasets[dataset].chunks[chunk] = {address, size};
  state_.datasets[dataset].zeroChunks += checksum == 0 ? 1 : 0;
  ChunkFile::Place place = file_.take(address, bytes.size());
  lock.unlock();

  file_.write(std::exchange(place, {}), std::as_bytes(std::span(bytes)));
  lock.lock();
  spareRoom_.push_back(std::move(bytes));
}

void ChunkStore::flush(std::function<void()> then) {
  background_.submit([this, then = std::move(then)] {
    file().sync();
    then();
  });
}

std::vector<ChunkStore::Finished> ChunkStore::finish() {
  std::vector<Finished> datasets;
  for (std::size_t dataset = 0; dataset < fullTails_.size(); ++dataset) {
    auto& [chunks, tail, zeroChunks] = state_.datasets[dataset];
    // All chunks of a dataset have one size, so only a lone one can be shorter.
    const std::size_t chunkBytes = chunks.empty() ? tail.size() : fullTails_[dataset];
    datasets.push_back(
        {rows(dataset), chunkBytes / layout_.datasets[dataset].column.rowBytes(), state_.datasets[dataset]});
    if (tail.empty()) continue;
    tail.resize(chunkBytes);
    submitTail(dataset);
  }
  wait();
  file().resize(state_.end);
  return datasets;
}

}  // namespace penstock::hdf5
