#pragma once

#include <atomic>

#include "Framework/Slot/ChainRun.h"

namespace penstock::detail {

// Whether a slot has to run its events again, and how. Any step may report an outcome. The steps that are left then do
// nothing, and before the outputs, where one thread has the slot, `begin` takes the transition:
//
//   outcome   reported when                                        next mode     lease   the events
//   Fine                                                           the same      kept    go to the outputs
//   Skipped   an event failed alone, with on_error = "skip"        the same      kept    go to the outputs
//   Restart   a later chain needs a larger lease, or an older      the same      freed   run again
//             slot is starving for this one's
//   Isolate   a batch failed, and some node does not stop the job  Alone         kept    run again, one by one
//   Shrink    the batch does not fit the budget                    Shrunk        freed   run again, one by one
//   OnCpu     an event failed alone, with on_error = "cpu"         the same      freed   runs again, all on the CPU
//
// The mode lasts until the last event of the batch has gone to the outputs, and is then Whole again. In Shrunk, what
// does not fit fails. A chain that only needs more room, or the first that needs a larger lease, is redone on the spot.
class Reruns {
 public:
  enum class Outcome : std::uint8_t { Fine, Skipped, Restart, Isolate, Shrink, OnCpu };
  enum class Mode : std::uint8_t {
    Whole,
    Alone,  // event by event and step by step, so that the same module is blamed on every run
    Shrunk  // the same, with the smallest rooms and buffers
  };

  Mode mode() const { return mode_; }
  bool isFine() const { return outcome_ == Outcome::Fine; }
  bool isDue() const { return !isFine() && outcome_ != Outcome::Skipped; }
  // True for the first of an attempt.
  bool report(Outcome outcome) { return outcome_.exchange(outcome) == Outcome::Fine; }

  // `chains` is null in a job without a device.
  void begin(Slot& slot, ChainRun* chains);
  // After the outputs.
  void endEvents(Slot& slot, ChainRun* chains, bool isBatchOver);

 private:
  std::atomic<Outcome> outcome_ = Outcome::Fine;
  Mode mode_ = Mode::Whole;
};

}  // namespace penstock::detail
