#include "Framework/Support/Signals.h"

#include <semaphore.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>
#include <thread>

#include "Framework/Support/Text.h"

namespace penstock::detail {
namespace {

sem_t signalArrived;
std::atomic<int> latestSignal = 0;
std::atomic<int> firstInterruption = 0;
std::mutex signalMutex;
int jobsThatFinishEvents = 0;

void endBy(int number) {
  removePartialFilesForGood();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void awaitSignal() {
  while (sem_wait(&signalArrived) != 0) {
  }
}

bool interruptJob() {
  const std::scoped_lock lock(signalMutex);
  if (jobsThatFinishEvents > 0) firstInterruption = latestSignal.load();
  return jobsThatFinishEvents > 0;
}

void watchSignals() {
  awaitSignal();
  if (interruptJob()) {
    printMessage("Finishing the events in flight; interrupt again to end at once.");
    // One request often arrives twice: from a wrapper such as timeout or mpirun, and through the process group.
    const auto echoesEnd = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    while (std::chrono::steady_clock::now() < echoesEnd) awaitSignal();
  }
  endBy(latestSignal);
}

}  // namespace

void handleSignals() {
  sem_init(&signalArrived, 0, 0);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    const auto earlier = std::signal(number, [](int arrived) {
      latestSignal = arrived;
      sem_post(&signalArrived);
    });
    if (earlier == SIG_IGN) std::signal(number, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // so that passing a limit on file sizes is an error like a full disk
  std::thread(watchSignals).detach();
}

void endIfInterrupted() {
  if (firstInterruption != 0) endBy(firstInterruption);
}

FinishEventsOnSignal::FinishEventsOnSignal() {
  const std::scoped_lock lock(signalMutex);
  ++jobsThatFinishEvents;
}

FinishEventsOnSignal::~FinishEventsOnSignal() {
  const std::scoped_lock lock(signalMutex);
  --jobsThatFinishEvents;
}

int interruptingSignal() { return firstInterruption.load(std::memory_order_relaxed); }

}  // namespace penstock::detail
