#pragma once

#include <filesystem>

#include "Validation/Experiment/Record.h"
#include "Validation/Experiment/Timing.h"

namespace penstock::experiment {

// experiments.csv and experiments.md in a folder: a row for each experiment that ran, whatever its result.
class History {
 public:
  // Throws Error if a file of either name holds something else.
  explicit History(std::filesystem::path folder);

  void append(const Experiment& experiment, const Timing& timing, const std::array<Facts, 2>& facts,
              const std::string& products) const;

 private:
  std::string csvSoFar() const;
  std::string markdownSoFar() const;

  std::filesystem::path folder_;
};

}  // namespace penstock::experiment
