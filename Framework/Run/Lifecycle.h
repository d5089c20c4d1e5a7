#pragma once

// What a job asks of its components before the first event and after the last.

#include "Framework/Scheduler/RunningJob.h"
#include "Framework/Scheduler/Tally.h"

namespace penstock::detail {

class Lifecycle {
 public:
  Lifecycle(RunningJob& job, unsigned threads) : job_(&job), threads_(threads) {}

  void prepareAllButSinks();
  void prepareSinks();
  std::vector<EventSelection> askWhatIsStored() const;

  // Each prepared sink gets one call from these two. Suspending goes on past a sink that fails, and then throws.
  void suspendSinks();
  void finishSinks(Summary& summary);

  std::vector<std::string> exportParts() const;
  void mergeParts(const std::vector<std::string>& parts) const;

 private:
  void prepare(const Node& node);
  template <class Call>
  void callSink(std::uint32_t node, Call call) const;

  RunningJob* job_;
  unsigned threads_;
  std::vector<std::uint32_t> openSinks_;
};

}  // namespace penstock::detail
