#pragma once

#include "Validation/Bench/Statistics.h"
#include "Validation/Experiment/ExperimentFile.h"

namespace penstock::experiment {

struct Timing {
  std::array<std::vector<double>, 2> scores;  // by arm, then round
  bench::Ratio ratio;                         // modified over baseline
  std::string verdict;                        // "better", "worse" or "no difference"
};

// The number after the last `after`. Without that: the rate of Patatrack's closing line, or else the last line.
// Nothing unless it is above 0.
std::optional<double> findScore(std::string_view output, std::string_view after);

// Runs the arms in the order AB BA AB ..., without a profiler. A job's summary passes through the folder.
Timing timeArms(const Experiment& experiment, const std::filesystem::path& folder);

}  // namespace penstock::experiment
