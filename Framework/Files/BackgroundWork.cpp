#include "Framework/BackgroundWork.h"

#include <exception>

#include "Framework/Files/OutputPolicy.h"
#include "Framework/Support/Executor.h"

namespace penstock {

struct BackgroundWork::State {
  State(unsigned threads, unsigned limit) : mostUnfinished(limit), pool(threads) {}

  void run(const std::function<void()>& task) {
    std::unique_lock lock(mutex);
    if (!failure) {
      try {
        lock.unlock();
        task();
        lock.lock();
      } catch (...) {
        lock.lock();
        if (!failure) failure = std::current_exception();
      }
    }
    --unfinished;
    finishedOne.notify_all();
  }

  std::unique_lock<std::mutex> waitForFewerThan(unsigned tasks) {
    std::unique_lock lock(mutex);
    finishedOne.wait(lock, [&] { return unfinished < tasks; });
    if (failure) std::rethrow_exception(failure);
    return lock;
  }

  std::mutex mutex;
  std::condition_variable finishedOne;
  unsigned mostUnfinished;
  unsigned unfinished = 0;
  std::exception_ptr failure;
  detail::ThreadPool pool;  // last, so that its threads end first
};

BackgroundWork::BackgroundWork(unsigned threads, unsigned mostUnfinished)
    : state_(std::make_unique<State>(threads, mostUnfinished)) {}

BackgroundWork::~BackgroundWork() = default;

void BackgroundWork::submit(std::function<void()> task) {
  const auto lock = state_->waitForFewerThan(state_->mostUnfinished);
  state_->pool.submit([state = state_.get(), writer = detail::currentWriter(), task = std::move(task)] {
    const detail::WriterScope scope(writer);
    state->run(task);
  });
  ++state_->unfinished;
}

void BackgroundWork::wait() { state_->waitForFewerThan(1); }

}  // namespace penstock
