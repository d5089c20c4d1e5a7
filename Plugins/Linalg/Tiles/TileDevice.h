#pragma once

#include <deque>
#include <exception>

#include "Plugins/Linalg/Dense/Blas.h"
#include "Plugins/Linalg/Dense/DenseSolver.h"
#include "Plugins/Linalg/Tiles/Layout.h"

namespace penstock::linalg {

class TileQueue;

// A marker that knows its place, so that a wait which an earlier one implies can be left out.
struct Progress {
  const TileQueue* queue = nullptr;
  std::uint64_t serial = 0;
  Marker marker{};
};

// Every one is drained, even if an earlier one reports a fault.
template <class Waitable>
void waitForEach(std::deque<Waitable>& all) {
  std::exception_ptr fault;
  for (Waitable& each : all) {
    try {
      each.wait();
    } catch (...) {
      if (!fault) fault = std::current_exception();
    }
  }
  if (fault) std::rethrow_exception(fault);
}

// A queue with its own library handles and staging memory.
class TileQueue {
 public:
  TileQueue(const std::string& backend, const WorkDevice& device, QueuePriority priority);
  TileQueue(const TileQueue&) = delete;
  TileQueue& operator=(const TileQueue&) = delete;
  ~TileQueue();

  WorkQueue& work() { return queue_; }
  Blas& blas() { return *blas_; }

  Progress mark() { return {this, ++marks_, queue_.mark()}; }
  void await(const Progress& progress);
  void wait() { queue_.wait(); }

  // It must be idle. A tile goes through in pieces of whole lines.
  void reserveStaging(const WorkDevice& device, std::size_t bytes);
  // `tile` is a part of the user's matrix, in any memory, and `slot` is on the device.
  void load(const MatrixView& tile, const MatrixView& slot, Part part);
  void store(const MatrixView& slot, const MatrixView& tile, Part part);

 private:
  bool copiesDirectly(const MatrixView& from, const MatrixView& to, Part part);
  template <class Move>
  void forEachPiece(const MatrixView& tile, const MatrixView& slot, Move move) const;

  WorkQueue queue_;
  std::unique_ptr<Blas> blas_;
  std::shared_ptr<std::byte> staging_;
  std::size_t stagingBytes_ = 0;
  std::uint64_t marks_ = 0;
  std::vector<std::pair<const TileQueue*, std::uint64_t>> awaited_;
};

// One device's queues and memory, kept from call to call.
class TileDevice {
 public:
  TileDevice(const Resources& resources, int index);

  // Asks anew what is free, since others may have taken some or given it back.
  void measureBudget();
  const MemoryBudget& budget() const { return budget_; }
  // Waits only if the memory has to grow. `staged` is the size of a tile, or 0 if none passes through the host.
  void reserve(std::size_t bytes, std::size_t staged);
  std::byte* tiles() const { return tiles_.get(); }
  // In pinned memory; see Blas::potrf.
  std::int64_t* badMinor() const { return reinterpret_cast<std::int64_t*>(badMinor_.get()); }

  TileQueue& urgent() { return queues_.front(); }
  TileQueue& arithmetic(std::size_t lane) { return queues_[1 + lane % arithmeticQueues]; }
  TileQueue& nextLoader() { return queues_[1 + arithmeticQueues + loads_++ % loadQueues]; }
  TileQueue& nextStorer() { return queues_[1 + arithmeticQueues + loadQueues + stores_++ % storeQueues]; }
  std::deque<TileQueue>& queues() { return queues_; }
  void wait() { waitForEach(queues_); }

 private:
  // Several kernels at once fill each other's gaps. A copy queue alternates between the host's work and the link's.
  static constexpr std::size_t arithmeticQueues = 6;
  static constexpr std::size_t loadQueues = 4;
  static constexpr std::size_t storeQueues = 2;

  WorkDevice device_;
  std::optional<std::size_t> cap_;
  std::size_t timesListed_;  // they share the card
  MemoryBudget budget_{};
  std::shared_ptr<std::byte> tiles_;
  std::size_t reservedTileBytes_ = 0;
  std::size_t reservedStagingBytes_ = 0;
  std::shared_ptr<std::byte> badMinor_;
  std::size_t loads_ = 0;
  std::size_t stores_ = 0;
  std::deque<TileQueue> queues_;
};

}  // namespace penstock::linalg
