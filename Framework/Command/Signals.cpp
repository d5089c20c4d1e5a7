#include "Framework/Command/Signals.h"

#include <fcntl.h>
#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <mutex>
#include <thread>

#include "Framework/Command/Terminal.h"
#include "Framework/Files/WorkFolder.h"

namespace penstock {
namespace {

sem_t signalArrived;
std::atomic<int> latestSignal = 0;
std::atomic<int> firstInterruption = 0;
std::mutex signalMutex;
Job* jobToStop = nullptr;

void noteSignal(int number) {
  latestSignal = number;
  sem_post(&signalArrived);
  while (number == SIGBUS) pause();  // the access would only fail again
}

void endBy(int number) {
  detail::WorkFolder::abandonAll();
  std::signal(number, SIG_DFL);
  std::raise(number);
}

// SIGBUS is what reading a mapped file gives once that has been cut short.
void awaitSignal() {
  while (sem_wait(&signalArrived) != 0) {
  }
  if (latestSignal != SIGBUS) return;
  const std::scoped_lock lock(signalMutex);
  const std::optional<std::string> change = jobToStop != nullptr ? jobToStop->findChangedInput() : std::nullopt;
  printMessage("error: " + change.value_or("a file in use was cut short or cannot be read (SIGBUS)"));
  endAtOnce(1);
}

bool stopJob() {
  const std::scoped_lock lock(signalMutex);
  if (jobToStop == nullptr || !jobToStop->hasBegunEvents()) return false;
  firstInterruption = latestSignal.load();
  jobToStop->stop();
  return true;
}

void watchSignals() {
  awaitSignal();
  if (stopJob()) {
    printMessage("Finishing the events in flight; interrupt again to end at once.");
    // One request often arrives twice: from a wrapper such as timeout or mpirun, and through the process group.
    const auto echoesEnd = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    while (std::chrono::steady_clock::now() < echoesEnd) awaitSignal();
  }
  endBy(latestSignal);
}

}  // namespace

void handleSignals() {
  // Or the next file to be opened would become that stream, and get its messages.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) std::ignore = open("/dev/null", O_RDWR);
  }
  sem_init(&signalArrived, 0, 0);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGBUS}) {
    if (std::signal(number, noteSignal) == SIG_IGN) std::signal(number, SIG_IGN);
  }
  // These then make a write fail, as a full disk does. Unlike SIG_IGN, a handler is not passed on to other programs.
  for (const int number : {SIGPIPE, SIGXFSZ}) std::signal(number, [](int /*number*/) {});
  std::thread(watchSignals).detach();
}

void endIfInterrupted() {
  if (firstInterruption != 0) endBy(firstInterruption);
}

void endAtOnce(int status) {
  detail::WorkFolder::abandonAll();
  std::_Exit(status);
}

StopOnSignal::StopOnSignal(Job& job) {
  const std::scoped_lock lock(signalMutex);
  jobToStop = &job;
}

StopOnSignal::~StopOnSignal() {
  const std::scoped_lock lock(signalMutex);
  jobToStop = nullptr;
}

int interruptingSignal() { return firstInterruption; }

}  // namespace penstock
