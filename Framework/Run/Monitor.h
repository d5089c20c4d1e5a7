#pragma once

#include <thread>

#include "Framework/Run/LiveFile.h"
#include "Framework/Run/MonitorPage.h"
#include "Framework/Scheduler/Statistics.h"

namespace penstock::detail {

// Keeps the files of --metrics and --monitor up to date. A fault in writing them never ends the job early.
class Monitor {
 public:
  // Claims them.
  Monitor(const JobState& job, const JobOptions& options);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  // Without `finish`, it says that the job has failed.
  ~Monitor();

  // While the result lives, a thread of its own writes them. `base` has what is known before the first event.
  [[nodiscard]] std::jthread watch(Summary base, const Statistics& statistics);
  // Throws FailureWithSummary if they cannot be written.
  void finish(const Summary& summary);

 private:
  void takeReading(const Summary& base, const Statistics& statistics, Clock::duration elapsed);
  // Tries each file, and returns the first fault.
  std::optional<Error> write();
  void writeOrWarn();

  const JobState& job_;
  Clock::duration interval_;
  std::shared_ptr<Writer> metricsWriter_;
  std::shared_ptr<Writer> pageWriter_;
  std::optional<LiveFile> metrics_;
  std::optional<LiveFile> page_;
  Reading latest_;
  RateHistory history_;
  bool hasWarned_ = false;
};

}  // namespace penstock::detail
