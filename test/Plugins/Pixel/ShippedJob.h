#pragma once

#include "Framework/Testing.h"
#include "test/Plugins/Pixel/EachBackend.h"

namespace penstock::pixel {

// Runs the jobs of jobs/ on the back end that is its parameter.
class ShippedJob : public test::EachBackend {
 protected:
  static JobFile read(const std::string& job) { return JobFile::read(test::sourceDirectory() / "jobs" / job); }

  // Few and small events, with a batch that does not divide them.
  static std::vector<std::string> small(std::vector<std::string> overrides) {
    overrides.insert(overrides.begin(), {"process.backend=" + GetParam(), "process.events=5", "process.batch=3",
                                         "process.warmup_seconds=0", "source.pool=0", "source.pileup=10"});
    return overrides;
  }

  static test::Collected run(const std::string& job, const std::vector<std::string>& keep,
                             std::vector<std::string> overrides = {}) {
    return test::collect(read(job), keep, small(std::move(overrides)));
  }
};

}  // namespace penstock::pixel
