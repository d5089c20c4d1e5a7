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

// Six barrels in cm, with a reversed field and a beam off the axis.
inline std::string barrelsInCm(double beamWidth, double pitchInZ) {
  return "format = 1\ndetector.unit = 'cm'\nfield.bz = -1.2\nbeam = { length = 3, centre = [0.1, -0.15, 2], width = " +
         std::to_string(beamWidth) +
         " }\n[barrels.all]\nvolume = 40\nradii = [2.3, 4.5, 9, 15, 24, 33]\nhalf_length = 45\n"
         "module_size = [1.5, 6]\nradiation_lengths = 0.006\npitch = [0.003, " +
         std::to_string(pitchInZ) + "]\n";
}

inline void expectSuccess(const std::vector<std::string>& arguments) {
  const test::ProgramRun run = test::runPenstock(arguments);
  EXPECT_EQ(run.status, 0) << run.err;
}

inline auto failsWith(const std::string& text) { return testing::ThrowsMessage<Error>(testing::HasSubstr(text)); }

}  // namespace penstock::tracking
