#pragma once

// The program's standard error. A job itself prints nothing.

#include <string_view>

#include "Framework/Job.h"

namespace penstock {

// A line, which never lands in the middle of the progress bar.
void printMessage(std::string_view message);

// On a terminal. The next message, or this function's next call, replaces it.
void drawProgress(const Progress& progress);
void eraseProgress();

// For a job that a command runs: its log and progress go there.
inline JobOptions printingOptions() { return {.log = printMessage, .progress = drawProgress}; }

}  // namespace penstock
