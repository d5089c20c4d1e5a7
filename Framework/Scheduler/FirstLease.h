#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace penstock::detail {

// A slot learns how much memory its chain needs by running out of it, several times over, and each step calls the
// driver. So the first slot to reach a device does that alone, and the others then ask for what it found.
class FirstLease {
 public:
  // False if the slot has to wait. `resume` is then called once, when it may go on.
  template <class Resume>
  bool admits(std::uint32_t slot, const Resume& resume) {
    if (isFound_) return true;
    const std::scoped_lock lock(mutex_);
    if (finder_ == nobody) finder_ = slot;
    if (isFound_ || finder_ == slot) return true;
    waiting_.emplace_back(resume);
    return false;
  }

  // The slot's chain has fitted, or it will not try again.
  void stopLooking(std::uint32_t slot) {
    if (isFound_) return;
    std::unique_lock lock(mutex_);
    if (finder_ != slot) return;
    isFound_ = true;
    const auto waiting = std::exchange(waiting_, {});
    lock.unlock();
    for (const auto& resume : waiting) resume();
  }

 private:
  static constexpr std::uint32_t nobody = ~0U;

  std::atomic<bool> isFound_ = false;
  std::mutex mutex_;
  std::uint32_t finder_ = nobody;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace penstock::detail
