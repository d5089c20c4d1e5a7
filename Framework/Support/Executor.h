#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace penstock::detail {

// It cannot see oneTBB's synchronisation, so plain threads then take oneTBB's place.
#ifdef __SANITIZE_THREAD__
inline constexpr bool underThreadSanitizer = true;
#else
inline constexpr bool underThreadSanitizer = false;
#endif

// The one way to start a task. Any thread may submit, a stream callback too; tasks do not throw.
class Executor {
 public:
  virtual ~Executor() = default;
  virtual void submit(std::function<void()> task) = 0;
};

// Plain threads that sleep when idle. The destructor runs what is left.
class ThreadPool : public Executor {
 public:
  // A task's parallelFor runs on `parallelism` threads, or with 0 on every core.
  explicit ThreadPool(unsigned threads, unsigned parallelism = 0);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() override;

  void submit(std::function<void()> task) override;
  // With no other task between them.
  void submit(unsigned times, const std::function<void()>& task);

 private:
  void work();
  void stop();

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

// oneTBB's workers spin for a while before they sleep, so those of a job that `waitsForDevices` would never rest: it
// gets plain threads. So does a job under ThreadSanitizer.
std::unique_ptr<Executor> makeWorkers(unsigned threads, bool waitsForDevices);

}  // namespace penstock::detail
