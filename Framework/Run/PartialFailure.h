#pragma once

#include "Framework/Error.h"
#include "Framework/Job.h"

namespace penstock::detail {

// All events ran, but a sink threw in finish after it had added results. The job has failed, and still has a summary.
struct PartialFailure : Error {
  PartialFailure(const Error& cause, Summary ofJob) : Error(cause), summary(std::move(ofJob)) {}

  Summary summary;
};

}  // namespace penstock::detail
