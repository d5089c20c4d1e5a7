#pragma once

#include "Framework/Scheduler/JobState.h"
#include "Framework/Timeline/Trace.h"

namespace penstock::detail {

// The files of --summary and --trace. They are claimed first, so that a bad path does not cost a whole run.
class JobReports {
 public:
  JobReports(const JobState& job, const JobOptions& options);

  // Once the source is prepared.
  void noteProvenance();
  // After --resume: adds the events that the earlier run's summary lists as skipped. If that run had done all the work,
  // its summary stays.
  void carryOver(Summary& summary, const EventSelection& pending);
  // Throws FailureWithSummary.
  void write(Summary& summary);

 private:
  const JobState& job_;
  std::shared_ptr<Writer> summaryWriter_;
  std::shared_ptr<Writer> traceWriter_;
  std::optional<OutputFile> summaryFile_;
  std::optional<Trace> trace_;
  Provenance provenance_;
};

}  // namespace penstock::detail
