#include "Framework/Command/RunJob.h"

#include <fmt/format.h>

#include <csignal>

#include "Framework/Backend/Ranks.h"
#include "Framework/Command/Signals.h"
#include "Framework/Command/Terminal.h"
#include "Framework/Run/TaskShare.h"

namespace penstock::detail {
namespace {

// Not fmt::print, which throws: a log that cannot be written is no reason to fail here.
void printSummary(const Summary& summary, bool withJson) {
  eraseProgress();
  if (processRank() != 0) return;
  std::fputs((summary.toText() + (withJson ? summary.toJson() : "")).c_str(), stdout);
  std::fflush(stdout);
}

}  // namespace

Summary runAndPrint(JobFile file, JobOptions options) {
  const bool printsJson = options.summaryPath == "/dev/stdout";  // as the last line
  if (printsJson) options.summaryPath.clear();
  takeShareOfTask(file, options.log);
  Job job(std::move(file), std::move(options));
  try {
    const StopOnSignal stopOnSignal(job);
    Summary summary = job.run();
    printSummary(summary, printsJson);
    if (summary.undone.empty()) return summary;
    const int signal = interruptingSignal();
    const char* name = signal == SIGINT ? "SIGINT" : signal == SIGHUP ? "SIGHUP" : "SIGTERM";
    const std::string cause = signal != 0 ? fmt::format("interrupted by {}: ", name) : "";
    throw WorkLeftUndone(processRank() == 0 ? cause + summary.undone : "");
  } catch (const FailureWithSummary& failure) {
    printSummary(failure.summary, printsJson);
    throw;
  }
}

}  // namespace penstock::detail
