#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>

#include "Framework/Scheduler/ScheduledSlot.h"

namespace penstock::detail {

// Which slots are at work. The others are idle, since no events or no memory are left for them, or parked, since
// somebody has retained their batch. A pass is over when none is at work.
class Roster {
 public:
  void add(ScheduledSlot& slot);

  // Puts idle slots to work until `wanted` are at it, and returns them.
  std::vector<ScheduledSlot*> callUp(std::size_t wanted);
  // True if more than `wanted` are at work. This one then has to leave.
  bool dismisses(const ScheduledSlot& slot, std::size_t wanted);
  // Whether fewer than all slots have ever been wanted.
  bool hasBeenRationed() const { return hasBeenRationed_; }
  void leave(ScheduledSlot& slot);
  bool waitUntilAllHaveLeft(Clock::time_point deadline);

  // False if that would hold more than half of the slots, or if they are rationed, since the others have to finish the
  // pass.
  bool tryToHold(const ScheduledSlot& slot);
  bool parkIfHeld(const ScheduledSlot& slot);
  // True if the slot was parked and is now at work again.
  bool letGo(ScheduledSlot& slot);

 private:
  struct Entry {
    std::atomic<unsigned> holds = 0;
    bool isParked = false;
    bool isDismissed = false;
  };

  std::mutex mutex_;
  std::condition_variable allHaveLeft_;
  std::deque<Entry> entries_;  // by slot
  std::deque<ScheduledSlot*> idle_;
  std::size_t atWork_ = 0;
  std::size_t dismissed_ = 0;  // of those
  std::size_t held_ = 0;
  std::atomic<bool> hasBeenRationed_ = false;
};

}  // namespace penstock::detail
