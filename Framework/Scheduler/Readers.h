#pragma once

#include <exception>
#include <functional>

#include "Framework/Slot/Slot.h"
#include "Framework/Support/Executor.h"

namespace penstock::detail {

// The threads that share out the events of a blocking source. They take the batches in order, so that the device gets
// one after another, and not all late and together. Unlike oneTBB's, they sleep when they have none.
class Readers {
 public:
  using Done = std::function<void(std::exception_ptr)>;

  // A source that is slow for another reason, such as a network, still gets as many reads at once as there are slots.
  Readers(unsigned threads, unsigned slots);

  // Runs the source for each of the slot's events. `done` then gets the failure of the first that failed, if any did.
  void read(Slot& slot, Done done);

 private:
  unsigned forEachBatch_;
  ThreadPool pool_;
};

}  // namespace penstock::detail
