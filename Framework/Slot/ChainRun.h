#pragma once

#include <exception>
#include <vector>

#include "Framework/Slot/Upload.h"
#include "Framework/Support/EventFault.h"

namespace penstock::detail {

// Queues one of a slot's chains at a time, directly or as a replay, and judges the outcome after the callback.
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
  // Never throws: work may be in the queue, so a failure has to wait for the callback. False if it was cut
  // short.
  bool enqueue() noexcept;
  // After the callback. On Done, the chain's downloads are in the slot's cells.
  Verdict examine();
  // Says what did not fit.
  EventFault tooLarge() const;

  // Sizes everything for full batches, or as tightly as it can for one event at a time.
  void resize(bool forSingleEvents);
  void endBatch();

  DeviceContext& context() const { return space_.context; }
  Queue& queue() const { return *space_.queue; }
  const Workspace& workspace() const { return space_; }
  Arena& arena() { return space_.arena; }
  Counters& counters() { return counters_; }

 private:
  // What the last direct run of a chain left. It holds for as long as the layout stays the same.
  struct Recording {
    std::vector<std::uintptr_t> layout;
    bool replayable = true;
    bool recorded = false;
    Sizes end;
    Sizes needed;
  };

  Recording& recording() { return recordings_[space_.chainIndex]; }

  void enqueueOrThrow();
  void describeLayout();
  bool record();
  void queueModules();
  void acquire(std::uint32_t node);
  Verdict judgeHeader(const Header& header);

  Slot* slot_;
  const Plan* plan_;
  Workspace space_;
  Upload upload_;
  bool replays_;
  std::vector<Recording> recordings_;  // by chain
  std::vector<std::uintptr_t> layout_;
  Clock::time_point queuedAt_;
  std::uint32_t lastNode_ = 0;
  bool hitRowLimit_ = false;
  std::exception_ptr interruption_;
  unsigned batchesSinceSettling_ = 0;
  Counters counters_;
};

}  // namespace penstock::detail
