#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "Framework/Setup.h"

namespace penstock {

// Buffers of one size for data that outlive their event, as those given to a BackgroundWork do. Fresh memory would
// fault on every page, so a buffer comes back here when its last reader lets go. All count against the job's budget.
template <class T>
class SpareBuffers {
 public:
  SpareBuffers(const JobInfo& job, std::size_t room, std::string purpose)
      : job_(&job), room_(room), purpose_(std::move(purpose)) {}

  // An empty one, with that room. Any thread may ask. Throws Error, naming the purpose, if the budget is used up.
  std::shared_ptr<std::vector<T>> take() const {
    const std::scoped_lock lock(stock_->mutex);
    if (stock_->spare.empty()) {
      stock_->reservations.push_back(job_->reserveMemory(room_ * sizeof(T), purpose_));
      stock_->buffers.emplace_back().reserve(room_);
      stock_->spare.push_back(&stock_->buffers.back());
    }
    std::vector<T>* const buffer = stock_->spare.back();
    stock_->spare.pop_back();
    buffer->clear();
    return {buffer, [stock = stock_](std::vector<T>* unused) {
              const std::scoped_lock returning(stock->mutex);
              stock->spare.push_back(unused);
            }};
  }

 private:
  struct Stock {
    std::mutex mutex;
    std::deque<std::vector<T>> buffers;
    std::vector<std::vector<T>*> spare;
    std::vector<std::shared_ptr<void>> reservations;
  };

  const JobInfo* job_;
  std::size_t room_;
  std::string purpose_;
  std::shared_ptr<Stock> stock_ = std::make_shared<Stock>();
};

}  // namespace penstock
