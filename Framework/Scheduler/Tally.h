#pragma once

#include <string>
#include <vector>

#include "Framework/Job.h"

namespace penstock::detail {

struct DecisionCount {
  std::uint64_t seen = 0;
  std::uint64_t accepted = 0;

  void add(const DecisionCount& other) {
    seen += other.seen;
    accepted += other.accepted;
  }
};

// What one process has to tell of its events.
struct Tally {
  Summary summary;
  std::vector<DecisionCount> decisions;  // by Plan::filters
  std::vector<std::string> sinkParts;    // by Plan::sinks, on ranks other than 0

  // Of another rank of the same job. Its sinks' parts are left to the sinks.
  void add(const Tally& other);
};

}  // namespace penstock::detail
