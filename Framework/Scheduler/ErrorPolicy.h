#pragma once

#include <map>
#include <mutex>

#include "Framework/Scheduler/ScheduledSlot.h"

namespace penstock::detail {

// What a failure leads to: a rerun, a skipped event, or the end of the job, which then keeps the first cause.
class ErrorPolicy {
 public:
  ErrorPolicy(const Plan& plan, const ScheduledSlots& slots) : plan_(plan), slots_(slots) {}

  template <class Work>
  void guarded(ScheduledSlot& slot, const Work& work) {
    try {
      work();
    } catch (const EventFault& fault) {
      handle(slot, fault);
    } catch (const DeviceFault& fault) {
      // With `sync` the slot that caused it names its module, but another may get here first.
      fail(describeDeviceFault(slots_, fault.what()), *plan_.process->sync);
    } catch (const std::exception& error) {
      fail(error.what());
    }
  }

  void fail(const std::string& message, bool yieldsToAnother = false);
  bool hasFailed() const { return hasFailed_; }
  void throwIfFailed() const;

  // Where groups fail alone: throws EventFault if one of the slot's events comes after a skipped one of its group, or
  // if the only output is a fold that has abandoned the group.
  void refuseEventsOfFailedGroups(const ScheduledSlot& slot) const;
  void forgetFailedGroups() { firstSkipped_.clear(); }

 private:
  void handle(ScheduledSlot& slot, const EventFault& fault);
  void skip(ScheduledSlot& slot, const EventFault& fault);

  const Plan& plan_;
  const ScheduledSlots& slots_;
  std::atomic<bool> hasFailed_ = false;

  mutable std::mutex mutex_;
  std::string failure_;
  bool failureYields_ = false;
  std::map<std::uint64_t, SkippedEvent> firstSkipped_;  // by the end of its group
};

}  // namespace penstock::detail
