#pragma once

// SIGINT, SIGTERM and SIGHUP: while events run, the first lets them finish. Otherwise they end the program at once,
// leaving no unfinished OutputFile behind.

namespace penstock::detail {

// For a program's main. Without it, signals do what they did before.
void handleSignals();
// Ends the program by the signal that interrupted a job, if one did, as shells and batch systems expect.
void endIfInterrupted();

// Its scope is the time in which a signal only stops new events from starting.
class FinishEventsOnSignal {
 public:
  FinishEventsOnSignal();
  FinishEventsOnSignal(const FinishEventsOnSignal&) = delete;
  FinishEventsOnSignal& operator=(const FinishEventsOnSignal&) = delete;
  ~FinishEventsOnSignal();
};

// 0 until a signal has arrived in such a scope.
int interruptingSignal();

// For a program that is about to end without unwinding. No OutputFile can be used afterwards.
void removePartialFilesForGood();

}  // namespace penstock::detail
