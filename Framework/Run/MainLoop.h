#pragma once

#include "Framework/Run/RankProtocol.h"
#include "Framework/Scheduler/Scheduler.h"

namespace penstock::detail {

// What the job's own thread does while events run: sleep, apart from the progress, the time limits and the other ranks.
class MainLoop {
 public:
  MainLoop(const std::shared_ptr<JobState>& job, Concurrency concurrency, std::vector<std::unique_ptr<Device>> devices,
           std::function<void(const Progress&)> progress);
  MainLoop(const MainLoop&) = delete;
  MainLoop& operator=(const MainLoop&) = delete;
  ~MainLoop();

  void warmUp(const EventSelection& selection);
  // Each returns when no events are left for this process, or the job has been stopped.
  void lead(Leader& leader, std::uint64_t allEvents);
  void follow(Follower& follower);

  const Statistics& statistics() const { return scheduler_->statistics(); }

 private:
  struct Control;

  void runPass(Pass pass, Control control);
  template <class Ranks>
  void runShares(Ranks& ranks, const Control& control);
  void giveUpUnlessItEnds(const std::string& overrun);
  // The result is told the events started so far.
  std::function<void(std::uint64_t)> meterFor(std::uint64_t allEvents, double secondsLimit) const;

  JobState& job_;
  const ProcessSection& process_;
  std::uint64_t eventsInFlight_;
  std::function<void(const Progress&)> progress_;
  std::shared_ptr<Scheduler> scheduler_;  // shared with retained batches
};

}  // namespace penstock::detail
