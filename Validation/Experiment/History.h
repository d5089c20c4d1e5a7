#pragma once

#include <filesystem>

#include "Framework/OutputFile.h"
#include "Validation/Experiment/Record.h"
#include "Validation/Experiment/Timing.h"

namespace penstock::experiment {

// experiments.csv and experiments.md in a folder: a row for each experiment that ran, whatever its result.
class History {
 public:
  // Claims both, which also keeps other experiments out of the folder.
  explicit History(const std::filesystem::path& folder);

  void append(const Experiment& experiment, const Timing& timing, const std::array<Facts, 2>& facts,
              const std::string& products);

 private:
  OutputFile csv_;
  OutputFile markdown_;
};

}  // namespace penstock::experiment
