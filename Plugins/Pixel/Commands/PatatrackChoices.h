#pragma once

#include <string_view>

#include "Framework/JobFile.h"

namespace penstock::pixel {

// The keys with which the modules `tracks` and `vertices` choose as Patatrack does, and so give its reference counts.
// jobs/pixel-patatrack.toml has the same.
inline void chooseAsPatatrack(std::string_view label, JobFile& job) {
  struct Choice {
    const char* label;
    const char* key;
    const char* value;
  };
  constexpr Choice choices[] = {{"tracks", "selection", "cuts"},
                                {"tracks", "alignment_error", "0"},
                                {"tracks", "layer_radiation_lengths", "[0]"},
                                {"tracks", "patatrack_errors", "true"},
                                {"tracks", "radiation_lengths_per_cm", "0.00375"},
                                {"vertices", "max_distance", "0.07"},
                                {"vertices", "max_seed_error", "0.01"},
                                {"vertices", "min_density", "2"},
                                {"vertices", "split_min_chi2", "9"},
                                {"vertices", "refine_rounds", "0"}};
  for (const Choice& choice : choices) {
    if (choice.label == label)
      job.setFromText("modules." + std::string(label) + "." + choice.key, choice.value, "Patatrack's choices");
  }
}

}  // namespace penstock::pixel
