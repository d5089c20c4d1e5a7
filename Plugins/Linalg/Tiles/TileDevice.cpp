#include "Plugins/Linalg/Tiles/TileDevice.h"

#include "Framework/Error.h"

namespace penstock::linalg {
namespace {

LineCopy linesBetween(const MatrixView& from, const MatrixView& to) {
  return {to.data, to.pitch(), from.data, from.pitch(), to.lineBytes(), static_cast<std::size_t>(to.lines())};
}

}  // namespace

TileQueue::TileQueue(const std::string& backend, const WorkDevice& device, QueuePriority priority)
    : queue_(device.makeQueue(priority)), blas_(makeBlas(backend, device, queue_)) {}

// Its memory and handles go before the queue does.
TileQueue::~TileQueue() {
  try {
    queue_.wait();
  } catch (const Error&) {  // a fault is reported by the call that meets it
  }
}

void TileQueue::await(const Progress& progress) {
  if (progress.queue == nullptr || progress.queue == this) return;
  auto known = std::ranges::find_if(awaited_, [&](const auto& entry) { return entry.first == progress.queue; });
  if (known == awaited_.end()) known = awaited_.insert(known, {progress.queue, 0});
  if (known->second >= progress.serial) return;
  queue_.await(progress.marker);
  known->second = progress.serial;
}

void TileQueue::reserveStaging(const WorkDevice& device, std::size_t bytes) {
  if (bytes <= stagingBytes_) return;
  stagingBytes_ = 0;
  staging_.reset();
  staging_ = device.allocatePinned(bytes);
  stagingBytes_ = bytes;
}

bool TileQueue::copiesDirectly(const MatrixView& from, const MatrixView& to, Part part) {
  if (from.memory == Memory::Host || to.memory == Memory::Host) return false;
  if (part == Part::All) {
    queue_.copy(linesBetween(from, to));
    return true;
  }
  if (from.memory != to.memory) return false;
  blas_->copy(from, to, part);
  return true;
}

// Calls move(piece of the tile, the same in staging, the same of the slot, its first line).
template <class Move>
void TileQueue::forEachPiece(const MatrixView& tile, const MatrixView& slot, Move move) const {
  const auto most = static_cast<std::int64_t>(stagingBytes_ / tile.lineBytes());
  for (std::int64_t first = 0; first < tile.lines(); first += most) {
    const auto pieceOf = [&](const MatrixView& whole) {
      return whole.byColumn() ? whole.block(0, first, whole.rows, most) : whole.block(first, 0, most, whole.columns);
    };
    move(pieceOf(tile), pieceOf(tile).movedTo(staging_.get(), tile.lineLength(), Memory::Pinned), pieceOf(slot), first);
  }
}

void TileQueue::load(const MatrixView& tile, const MatrixView& slot, Part part) {
  if (copiesDirectly(tile, slot, part)) return;
  forEachPiece(tile, slot, [&](MatrixView piece, MatrixView staged, MatrixView onDevice, std::int64_t firstLine) {
    queue_.runOnHost([=] { copyOnHost(piece, staged, part, firstLine); });
    queue_.copy(linesBetween(staged, onDevice));
  });
}

void TileQueue::store(const MatrixView& slot, const MatrixView& tile, Part part) {
  if (copiesDirectly(slot, tile, part)) return;
  forEachPiece(tile, slot, [&](MatrixView piece, MatrixView staged, MatrixView onDevice, std::int64_t firstLine) {
    queue_.copy(linesBetween(onDevice, staged));
    queue_.runOnHost([=] { copyOnHost(staged, piece, part, firstLine); });
  });
}

TileDevice::TileDevice(const Resources& resources, int index)
    : device_(resources, index),
      cap_(resources.memoryCap),
      timesListed_(std::ranges::count(resources.devices, index)),
      badMinor_(device_.allocatePinned(sizeof(std::int64_t))) {
  *badMinor() = 0;
  const WorkDevice outsideBudget(resources.backend, index);  // the libraries decide how much they take
  while (queues_.size() < 1 + arithmeticQueues + loadQueues + storeQueues) {
    // The few kernels of the queues that copy must not wait behind the arithmetic.
    const bool isUrgent = queues_.empty() || queues_.size() > arithmeticQueues;
    queues_.emplace_back(resources.backend, outsideBudget, isUrgent ? QueuePriority::Urgent : QueuePriority::Normal);
  }
}

void TileDevice::measureBudget() {
  constexpr std::size_t forLibraries = std::size_t{300} << 20;
  const std::size_t share = device_.freeBytes() / timesListed_ + reservedTileBytes_;
  const std::size_t usable = (share - std::min(forLibraries, share / 2)) / 20 * 19;
  budget_ = divideMemory(std::min(usable, cap_.value_or(usable)), loadQueues + storeQueues);
}

void TileDevice::reserve(std::size_t bytes, std::size_t staged) {
  const std::size_t staging = std::min(staged, budget_.staging);
  if (bytes <= reservedTileBytes_ && staging <= reservedStagingBytes_) return;
  wait();
  if (bytes > reservedTileBytes_) {
    reservedTileBytes_ = 0;
    tiles_.reset();
    tiles_ = device_.allocate(bytes);
    reservedTileBytes_ = bytes;
  }
  for (std::size_t queue = 1 + arithmeticQueues; queue < queues_.size(); ++queue) {
    queues_[queue].reserveStaging(device_, staging);
  }
  reservedStagingBytes_ = std::max(reservedStagingBytes_, staging);
}

}  // namespace penstock::linalg
