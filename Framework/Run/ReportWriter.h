#pragma once

#include "Framework/Scheduler/JobState.h"

namespace penstock::detail {

// For a file that the job itself writes, and no component.
inline std::shared_ptr<Writer> reportWriter(const JobState& job) {
  auto writer = std::make_shared<Writer>(job.outputs, "");
  writer->isDiverted = false;
  return writer;
}

}  // namespace penstock::detail
