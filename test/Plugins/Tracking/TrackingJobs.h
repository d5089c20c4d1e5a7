#pragma once

// The shipped tracking jobs, as the tests run them.

#include <map>

#include "Framework/Error.h"
#include "test/Support/Environment.h"

namespace penstock::tracking {

using Settings = std::vector<std::string>;  // as for --set

inline JobFile shippedJob(const std::string& name) { return JobFile::read(test::sourceDirectory() / "jobs" / name); }
inline std::string exampleDetector() { return test::sourceDirectory() / "jobs/detectors/example.toml"; }
inline std::string exampleTuning() { return test::sourceDirectory() / "jobs/detectors/example-tuning.toml"; }

// A few small events of jobs/tracking.toml, on the CPU unless `settings` say otherwise.
inline test::Collected reconstruct(const std::vector<std::string>& keep, Settings settings = {}) {
  settings.insert(settings.begin(), {"process.backend=cpu", "process.events=3", "source.pileup=10"});
  return test::collect(shippedJob("tracking.toml"), keep, settings);
}

// The figures of a job's performance page.
inline std::map<std::string, double> performanceOf(const std::string& job, Settings settings) {
  const test::TempDirectory folder;
  settings.push_back("outputs.performance.path=" + (folder.path() / "page.html").string());
  std::map<std::string, double> figures;
  for (const Summary::Module& module : test::collect(shippedJob(job), {"matches"}, settings).summary.modules) {
    for (const auto& [name, value] : module.results) {
      if (module.label == "performance" && name != "page" && value != "none") figures[name] = std::stod(value);
    }
  }
  return figures;
}

inline void expectSuccess(const std::vector<std::string>& arguments) {
  const test::ProgramRun run = test::runPenstock(arguments);
  EXPECT_EQ(run.status, 0) << run.err;
}

inline auto failsWith(const std::string& text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

}  // namespace penstock::tracking
