#pragma once

#include <functional>
#include <memory>

namespace penstock {

// Service threads for a sink whose blocking work, such as compressing and writing, should overlap with its consume.
// Tasks run side by side. Once one has thrown, the rest are dropped and every call throws the same.
class BackgroundWork {
 public:
  BackgroundWork(unsigned threads, unsigned mostUnfinished);
  BackgroundWork(const BackgroundWork&) = delete;
  BackgroundWork& operator=(const BackgroundWork&) = delete;
  // Waits for the tasks.
  ~BackgroundWork();

  // Sleeps while `mostUnfinished` tasks wait or run: slow work holds the job back, and memory stays bounded.
  void submit(std::function<void()> task);
  void wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace penstock
