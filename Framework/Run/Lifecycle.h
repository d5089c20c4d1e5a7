#pragma once

// What a job asks of its components before the first event and after the last.

#include "Framework/Scheduler/JobState.h"

namespace penstock::detail {

class Lifecycle {
 public:
  Lifecycle(JobState& job, unsigned threads) : job_(&job), threads_(threads) {}
  Lifecycle(const Lifecycle&) = delete;
  Lifecycle& operator=(const Lifecycle&) = delete;
  // Destroys the sinks, which frees what they have claimed.
  ~Lifecycle();

  // Before anything is read or claimed.
  void watchInputs() const;
  void prepareAllButSinks();
  void prepareSinks();
  std::vector<EventSelection> askWhatIsStored() const;
  void dropPiecesOfEarlierRun() const;

  void enterStage(Writer::Stage stage) const;

  // Each prepared sink gets one call from these two. Suspending goes on past a sink that fails, and then throws.
  void suspendSinks();
  void finishSinks(Summary& summary);

  std::vector<std::string> exportParts() const;
  void mergeParts(const std::vector<std::string>& parts) const;

 private:
  void prepare(const Node& node, Component& component);
  void finishSink(std::uint32_t node, Results& results) const;
  template <class Call>
  void callSink(std::uint32_t node, Call call) const;

  JobState* job_;
  unsigned threads_;
  std::vector<std::uint32_t> openSinks_;
};

}  // namespace penstock::detail
