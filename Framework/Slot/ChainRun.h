#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "Framework/Batch.h"
#include "Framework/Memory/Arena.h"
#include "Framework/Memory/RoomSize.h"
#include "Framework/Slot/Header.h"
#include "Framework/Slot/Slot.h"
#include "Framework/Support/EventFault.h"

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

  // Turns to a chain, and picks the events that pass its filters. False if there are none, and so nothing to queue.
  bool selectEvents(std::uint32_t chain);
  // Never throws: work may be in the queue, so a failure has to wait for the callback.
  void enqueue() noexcept;
  // After the callback. On Done, the chain's downloads are in the slot's cells.
  Verdict examine();
  // Says what did not fit.
  EventFault tooLarge() const;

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
    std::vector<DeviceProduct> products;  // by id: those that its modules read or create

    // Of the present batch.
    std::vector<std::uint32_t> positions;
    std::vector<const std::uint32_t*> chosen;  // for each carried product that is gathered, on the device
  };

  const Chain& chain() const { return plan_->chains[chain_]; }
  ChainState& state() { return states_[chain_]; }
  std::uint32_t eventCount() { return static_cast<std::uint32_t>(state().positions.size()); }

  void enqueueOrThrow();
  void describeLayout();
  bool record();
  void queueModules();
  void acquire(std::uint32_t node);
  std::byte* poisoned(MemoryKind kind, std::byte* memory, std::size_t bytes);
  Verdict judgeHeader(const Header& header);

  // In Transfers.cpp.
  void queueUpload();
  void fillHeader(const Header& staged);
  bool isAlreadyPinned(std::uint32_t product);
  void writeOffsets(std::uint32_t product, std::uint32_t* offsets);
  template <class Copy>
  void forEachPiece(std::uint32_t product, std::byte* columns, const Copy& copy);
  void carryProducts();
  void queueDownload();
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
  std::vector<ChainState> states_;
  std::vector<std::uintptr_t> layout_;
  std::vector<std::uint32_t> uploadOrder_;
  std::uint32_t chain_ = 0;
  Header header_;
  bool dependsOnEvents_ = false;
  std::uint32_t lastNode_ = 0;
  bool hitRowLimit_ = false;
  std::exception_ptr interruption_;
  unsigned batchesSinceSettling_ = 0;
  Counters counters_;
};

}  // namespace penstock::detail
