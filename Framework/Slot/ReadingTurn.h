#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace penstock::detail {

// Lets a batch hand all its events to the cores before the next one starts. Batches that share the cores are all ready
// late and together, and the device runs dry meanwhile. The wait is short, since a source that is slow for another
// reason, such as a network, needs many reads at once.
class ReadingTurn {
 public:
  explicit ReadingTurn(std::chrono::milliseconds longestWait = std::chrono::milliseconds(2))
      : longestWait_(longestWait) {}

  void take() {
    std::unique_lock lock(mutex_);
    passed_.wait_for(lock, longestWait_, [this] { return holders_ == 0; });
    ++holders_;
  }

  // Any thread may call it.
  void pass() {
    const std::scoped_lock lock(mutex_);
    if (--holders_ == 0) passed_.notify_one();
  }

 private:
  std::chrono::milliseconds longestWait_;
  std::mutex mutex_;
  std::condition_variable passed_;
  unsigned holders_ = 0;
};

}  // namespace penstock::detail
