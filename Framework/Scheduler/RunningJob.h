#pragma once

#include <vector>

#include "Framework/Backend/Ranks.h"
#include "Framework/Plan/Plan.h"
#include "Framework/Support/EventSelection.h"

namespace penstock::detail {

// The only kind of JobInfo that a Setup hands out.
struct RunningJob final : JobInfo {
  RunningJob(const Plan& jobPlan, Ranks::Place ownPlace);
  RunningJob(const RunningJob&) = delete;
  RunningJob& operator=(const RunningJob&) = delete;

  std::string hardware() const override;
  std::string resolved() const override;
  std::string identity() const override;

  const Plan& plan;
  Ranks::Place place;
  std::vector<std::string> deviceNames;
  std::vector<HostTable> tables;       // the constant ones
  std::vector<EventSelection> stored;  // by Plan::sinks: what earlier runs left in each
};

inline const Plan& planOf(const JobInfo& job) { return static_cast<const RunningJob&>(job).plan; }

}  // namespace penstock::detail
