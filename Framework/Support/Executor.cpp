#include "Framework/Support/Executor.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "Framework/Parallel.h"

namespace penstock::detail {
namespace {

class TbbWorkers : public Executor {
 public:
  // oneTBB's limit counts the main thread, which sleeps, so the arena keeps no place for it. It is the whole process's,
  // so a job never lowers it.
  explicit TbbWorkers(unsigned threads) : arena_(static_cast<int>(threads), 0) {
    if (static_cast<int>(threads) >= tbb::info::default_concurrency())
      limit_.emplace(tbb::global_control::max_allowed_parallelism, threads + 1);
    arena_.initialize();
  }
  TbbWorkers(const TbbWorkers&) = delete;
  TbbWorkers& operator=(const TbbWorkers&) = delete;

  // A job can end before its last task has returned, and before the thread that submitted that has left the arena.
  ~TbbWorkers() override {
    while (unfinished_.load(std::memory_order_acquire) != 0) std::this_thread::yield();
  }

  void submit(std::function<void()> task) override {
    unfinished_.fetch_add(2, std::memory_order_relaxed);
    arena_.enqueue(CountedTask{std::move(task), &unfinished_});
    unfinished_.fetch_sub(1, std::memory_order_release);
  }

 private:
  struct CountedTask {
    mutable std::function<void()> work;  // oneTBB calls a constant task
    std::atomic<unsigned>* unfinished;

    void operator()() const {
      std::exchange(work, nullptr)();
      unfinished->fetch_sub(1, std::memory_order_release);
    }
  };

  std::optional<tbb::global_control> limit_;
  tbb::task_arena arena_;
  std::atomic<unsigned> unfinished_ = 0;  // tasks, and calls of submit
};

}  // namespace

ThreadPool::ThreadPool(unsigned threads, unsigned parallelism) {
  const auto run = [this, parallelism] {
    if (parallelism == 0 || underThreadSanitizer) return work();
    tbb::task_arena(static_cast<int>(std::min(parallelism, coreCount()))).execute([this] { work(); });
  };
  try {
    while (threads_.size() < threads) threads_.emplace_back(run);
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::submit(std::function<void()> task) {
  const std::scoped_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  wake_.notify_one();
}

void ThreadPool::submit(unsigned times, const std::function<void()>& task) {
  const std::scoped_lock lock(mutex_);
  tasks_.insert(tasks_.end(), times, task);
  for (unsigned woken = 0; woken < times; ++woken) wake_.notify_one();
}

void ThreadPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopping_ || !tasks_.empty(); });
    if (tasks_.empty()) return;
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    lock.lock();
  }
}

std::unique_ptr<Executor> makeWorkers(unsigned threads, bool waitsForDevices) {
  if (waitsForDevices || underThreadSanitizer) return std::make_unique<ThreadPool>(threads, threads);
  return std::make_unique<TbbWorkers>(threads);
}

}  // namespace penstock::detail
