#pragma once

#include <deque>

#include "Framework/Run/Reading.h"
#include "Framework/Scheduler/JobState.h"

namespace penstock::detail {

// The counts of the latest readings, from which rates are drawn. Older ones are forgotten.
class RateHistory {
 public:
  struct Counts {
    double seconds;
    std::vector<std::uint64_t> values;  // the events, each filter's, then each path's
  };

  void add(const Summary& summary);
  double latestEventsPerSecond() const;
  const std::deque<Counts>& all() const { return counts_; }

 private:
  std::deque<Counts> counts_;
};

inline constexpr std::string_view monitorTitle = "Penstock monitor";

// It reloads itself while the job is running. It draws the outputs only with `haveOutputsPrepared`.
std::string monitorPageOf(const Reading& reading, const RateHistory& history, const JobState& job,
                          bool haveOutputsPrepared);

}  // namespace penstock::detail
