#pragma once

// Finds what keeps a job from being asynchronous after its warm-up.

#include <cstdint>
#include <string>
#include <vector>

#include "Framework/Job.h"

namespace penstock::validation {

struct Audit {
  enum class Fault : std::uint8_t { BlockingWait, PageableCopy, DriverAllocation, DefaultStream };

  struct Finding {
    std::string label;  // of the module, or "(framework)"
    Fault fault;
    std::string what;  // the function, kernel or copy
    std::uint64_t count;
  };
  struct Device {
    std::uint32_t index;
    double busyShare;  // of the timed events' time, in which at least one kernel, copy or fill ran
  };

  Summary summary;
  std::vector<Finding> findings;  // by label
  std::vector<Device> devices;

  std::string toText() const;
};

// A job that sets no warm-up gets one of a second. Throws Error if there is nothing to audit, or if some of it went
// unseen.
Audit auditJob(JobFile job);

}  // namespace penstock::validation
