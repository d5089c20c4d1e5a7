#pragma once

#include <vector>

#include "Framework/Ranks.h"
#include "Framework/internal/EventSelection.h"
#include "Framework/internal/Plan.h"

namespace penstock::detail {

// The only kind of JobInfo that a Setup hands out.
struct RunningJob : JobInfo {
  RunningJob(const Plan& jobPlan, Ranks::Place ownPlace);
  RunningJob(const RunningJob&) = delete;
  RunningJob& operator=(const RunningJob&) = delete;

  const Plan& plan;
  Ranks::Place place;
  std::vector<HostTable> tables;       // the constant ones
  std::vector<EventSelection> stored;  // by Plan::sinks: what earlier runs left in each
};

inline const Plan& planOf(const JobInfo& job) { return static_cast<const RunningJob&>(job).plan; }

}  // namespace penstock::detail
