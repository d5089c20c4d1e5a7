#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "Framework/Batch.h"
#include "Framework/internal/Arena.h"
#include "Framework/internal/Header.h"
#include "Framework/internal/RoomSize.h"
#include "Framework/internal/Slot.h"

namespace penstock::detail {

// The device side of a slot. It queues one chain at a time, and judges the outcome after the callback.
class ChainRun {
 public:
  enum class Verdict : std::uint8_t {
    Done,
    Redo,        // a room has grown
    NeedsLease,  // a larger one, so nothing that is in the arena survives
    TooLarge     // for the budget, or for 32-bit offsets
  };

  struct Counters {
    Clock::duration transferTime{};
    std::uint64_t redone = 0;
    std::uint64_t replayed = 0;
  };

  ChainRun(Slot& slot, DeviceContext& context);

  // Never throws: work may be in the queue, so a failure has to wait for the callback.
  void enqueue(std::uint32_t chain) noexcept;
  // After the callback. On Done, the chain's downloads are in the slot's cells.
  Verdict examine(std::uint32_t chain);
  // Says what did not fit.
  std::string describeTooLarge() const;

  // Sizes everything for full batches, or as tightly as it can for one event at a time.
  void resize(bool forSingleEvents);
  void endBatch();

  DeviceContext& context() const { return *context_; }
  Queue& queue() const { return *queue_; }
  Arena& arena() { return arena_; }
  Counters& counters() { return counters_; }

 private:
  friend class penstock::Stream;
  friend class penstock::Batch;

  struct RowLimit {};
  struct Download {
    std::uint32_t product;
    std::byte* columns;
    const std::uint32_t* offsets;
  };
  // What the last direct run of a chain left. It holds for as long as the layout stays the same.
  struct ChainState {
    std::vector<std::uintptr_t> layout;
    bool replayable = true;
    bool recorded = false;
    Sizes end;
    Sizes needed;
    Header result;
    std::vector<Download> downloads;
  };

  void enqueueOrThrow(std::uint32_t chain);
  void describeLayout();
  bool record(std::uint32_t chain);
  void queueModules(std::uint32_t chain);
  void acquire(std::uint32_t node);
  std::byte* poisoned(MemoryKind kind, std::byte* memory, std::size_t bytes);
  Verdict judgeHeader(const Header& header);

  // In Transfers.cpp.
  void queueUpload(const Chain& chain);
  void gather(std::uint32_t product, std::uint32_t* offsets, std::byte* columns, std::uint32_t room);
  void queueDownload(const Chain& chain, ChainState& state);
  void publish(const Download& download);

  Slot* slot_;
  const Plan* plan_;
  DeviceContext* context_;
  Arena arena_;
  std::unique_ptr<Queue> queue_;  // after the arena, so that its work ends before the memory goes
  bool replays_;

  std::uint32_t maxEvents_ = 0;
  std::vector<RoomSize> rooms_;
  std::vector<RoomSize> uploadRooms_;  // by product
  std::vector<DeviceProduct> products_;
  std::vector<ChainState> states_;
  std::vector<std::uintptr_t> layout_;
  std::vector<std::uint32_t> uploadOrder_;
  Header header_;
  bool dependsOnEvents_ = false;
  std::uint32_t lastNode_ = 0;
  bool hitRowLimit_ = false;
  std::exception_ptr interruption_;
  unsigned batchesSinceSettling_ = 0;
  Counters counters_;
};

}  // namespace penstock::detail
