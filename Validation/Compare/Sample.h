#pragma once

#include <cstdint>
#include <random>
#include <vector>

namespace penstock::compare {

// An even and repeatable sample of a stream of any length. Only what it keeps is ever read.
template <class T>
class Sample {
 public:
  explicit Sample(std::size_t room) : room_(room) {}

  // Offers `read(0)` to `read(count - 1)`.
  template <class Read>
  void offer(std::uint64_t count, const Read& read) {
    for (; next_ < count; next_ += 1 + random_() % (2 * meanStep_ - 1)) {
      kept_.push_back(read(next_));
      if (kept_.size() <= room_) continue;
      // At random, since fixed steps would fall in with the rows of an array column.
      std::erase_if(kept_, [this](const T& /*item*/) { return random_() % 2 == 0; });
      meanStep_ *= 2;
    }
    next_ -= count;
  }

  const std::vector<T>& kept() const { return kept_; }

 private:
  std::size_t room_;
  std::uint64_t next_ = 0;
  std::uint64_t meanStep_ = 1;
  std::minstd_rand random_;  // never seeded, so that the same events give the same report
  std::vector<T> kept_;
};

}  // namespace penstock::compare
