#pragma once

#include "Validation/Experiment/History.h"
#include "Validation/Experiment/ProductCheck.h"
#include "Validation/Experiment/Record.h"
#include "Validation/Experiment/Stages.h"

namespace penstock::experiment {

// An experiment, and the state of its stages in a folder of results.
class Study {
 public:
  Study(const std::filesystem::path& file, const std::filesystem::path& results);

  // A line for each stage. Runs none.
  std::string status() const;
  // Both print their report, and return false if the arms' products differ.
  // The stale stages, then the timing.
  bool runAll() const;
  // Just that one, even if it is fresh.
  bool runStage(const std::string& name) const;

 private:
  bool timeAndReport(History& history) const;
  std::string profileTables() const;

  Experiment experiment_;
  std::filesystem::path results_;
  std::filesystem::path folder_;  // of this experiment
  Facts machine_;
  ProductCheck products_;
  std::vector<Stage> stages_;
};

}  // namespace penstock::experiment
