#pragma once

// SIGINT, SIGTERM and SIGHUP: while a job runs, the first stops it and lets its events finish. Otherwise they end the
// program at once, leaving no partial file behind.

#include "Framework/Job.h"

namespace penstock {

// For a program's main. It also keeps closed or broken standard streams from harming any output.
void handleSignals();
// Ends the program by the signal that stopped a job, if one did, as shells and batch systems expect.
void endIfInterrupted();
// Without unwinding, but without leaving partial files either.
[[noreturn]] void endAtOnce(int status);

// In its scope the first signal stops this job.
class StopOnSignal {
 public:
  explicit StopOnSignal(Job& job);
  StopOnSignal(const StopOnSignal&) = delete;
  StopOnSignal& operator=(const StopOnSignal&) = delete;
  ~StopOnSignal();
};

// 0 until a signal has arrived in such a scope.
int interruptingSignal();

}  // namespace penstock
