#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "Framework/Job.h"

namespace penstock::bench {

// How long each timed run of a job lasts.
struct RunLength {
  double seconds;
  std::int64_t events;  // in place of the time, unless it is 0

  // The options of `penstock run` that give it this length, after a warm-up.
  std::vector<std::string> options() const;
  // Advice, if the source ran out of events early.
  std::optional<std::string> shortfall(const Summary& summary) const;
};

// From `penstock run --summary`. Throws Error if that run had no events.
Summary readSummary(const std::filesystem::path& path);

struct ClosingLine {
  double eventsPerSecond;
  std::optional<double> cpuPercentPerThread;
};

// The last of Patatrack's "Processed N events in S seconds, throughput R events/s", if R is above 0.
std::optional<ClosingLine> findClosingLine(std::string_view output);

}  // namespace penstock::bench
