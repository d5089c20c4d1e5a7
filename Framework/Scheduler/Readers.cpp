#include "Framework/Scheduler/Readers.h"

#include <algorithm>
#include <atomic>

#include "Framework/Timeline/Observer.h"

namespace penstock::detail {
namespace {

// With all cores reading, or all but one, the callbacks and the workers wait for a core, and the device for them.
unsigned poolSize(unsigned threads, unsigned slots) {
  constexpr unsigned spared = 2;
  return std::max(threads, slots + spared) - spared;
}

class BatchReading {
 public:
  BatchReading(Slot& slot, unsigned threads, Readers::Done done)
      : slot_(slot), done_(std::move(done)), failures_(slot.size()), threadsLeft_(threads) {}

  void takePart() {
    const Clock::time_point start = Clock::now();
    for (std::uint32_t position = next_++; position < failures_.size(); position = next_++) {
      try {
        slot_.produceAt(slot_.plan.source, position);
      } catch (...) {
        failures_[position] = std::current_exception();
      }
    }
    ticks_ += (Clock::now() - start).count();
    if (--threadsLeft_ > 0) return;
    slot_.nodeTimes[slot_.plan.source] += Clock::duration(ticks_);
    const auto first = std::ranges::find_if(failures_, [](const auto& failure) { return failure != nullptr; });
    done_(first != failures_.end() ? std::move(*first) : nullptr);
  }

 private:
  Slot& slot_;
  Readers::Done done_;
  std::vector<std::exception_ptr> failures_;  // by position
  std::atomic<std::uint32_t> next_ = 0;
  std::atomic<unsigned> threadsLeft_;
  std::atomic<Clock::rep> ticks_ = 0;
};

}  // namespace

Readers::Readers(unsigned threads, unsigned slots)
    : forEachBatch_(std::min(threads, poolSize(threads, slots))), pool_(poolSize(threads, slots), threads) {}

void Readers::read(Slot& slot, Done done) {
  const unsigned threads = std::min(forEachBatch_, slot.size());
  const auto reading = std::make_shared<BatchReading>(slot, threads, std::move(done));
  pool_.submit(threads, [reading] {
    if (!observers.empty()) assignThreadRole(ThreadRole::Service);
    reading->takePart();
  });
}

}  // namespace penstock::detail
