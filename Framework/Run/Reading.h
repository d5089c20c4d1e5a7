#pragma once

#include <array>
#include <chrono>

#include "Framework/Summary.h"

namespace penstock::detail {

// A job at one moment.
struct Reading {
  enum class State : std::uint8_t { Running, Finished, Unfinished, Failed };
  static constexpr std::array<std::string_view, 4> stateNames{"running", "finished", "unfinished", "failed"};

  State state = State::Running;
  Summary summary{};  // until the job is over: only of this rank, and without the modules' times and results
  double recentEventsPerSecond = 0;
  std::uint64_t residentBytes = 0;
  std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
};

}  // namespace penstock::detail
