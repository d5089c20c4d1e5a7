#include "Framework/Run/Monitor.h"

#include <fmt/format.h>

#include <condition_variable>

#include "Framework/ReportFile.h"
#include "Framework/Run/Metrics.h"
#include "Framework/Run/ProcessMemory.h"
#include "Framework/Run/ReportWriter.h"

namespace penstock::detail {

Monitor::Monitor(const JobState& job, const JobOptions& options)
    : job_(job), interval_(options.monitorInterval), metricsWriter_(reportWriter(job)), pageWriter_(reportWriter(job)) {
  if (const WriterScope scope(metricsWriter_); !options.metricsPath.empty())
    metrics_.emplace(options.metricsPath, holdsMetrics);
  if (const WriterScope scope(pageWriter_); !options.monitorPath.empty()) {
    page_.emplace(options.monitorPath,
                  [](const auto& path) { return ReportFile::isPage(path, std::string(monitorTitle)); });
  }
}

Monitor::~Monitor() {
  if (latest_.state != Reading::State::Running || (!metrics_ && !page_)) return;
  latest_.state = Reading::State::Failed;
  latest_.recentEventsPerSecond = 0;
  writeOrWarn();
}

std::jthread Monitor::watch(Summary base, const Statistics& statistics) {
  if (!metrics_ && !page_) return {};
  return std::jthread([this, base = std::move(base), &statistics, start = Clock::now()](const std::stop_token& stop) {
    // A large menu or a slow disk makes it write less often, and not take a core from the job.
    constexpr int restsForEachWork = 10;
    std::mutex mutex;
    std::condition_variable_any alarm;
    std::unique_lock lock(mutex);
    for (bool isLast = false; !isLast;) {
      isLast = stop.stop_requested();
      const Clock::time_point now = Clock::now();
      takeReading(base, statistics, now - start);
      writeOrWarn();
      alarm.wait_for(lock, stop, std::max(interval_, restsForEachWork * (Clock::now() - now)), [] { return false; });
    }
  });
}

void Monitor::takeReading(const Summary& base, const Statistics& statistics, Clock::duration elapsed) {
  latest_.summary = base;
  statistics.addCountsTo(latest_.summary);
  latest_.summary.seconds = std::chrono::duration<double>(elapsed).count();
  latest_.summary.peakHostBytes = peakResidentBytes();
  history_.add(latest_.summary);
  latest_.recentEventsPerSecond = history_.latestEventsPerSecond();
}

void Monitor::finish(const Summary& summary) {
  if (!metrics_ && !page_) return;
  latest_ = {summary.undone.empty() ? Reading::State::Finished : Reading::State::Unfinished, summary};
  if (const std::optional<Error> fault = write()) throw FailureWithSummary(*fault, summary);
}

std::optional<Error> Monitor::write() {
  latest_.time = std::chrono::system_clock::now();
  latest_.residentBytes = residentBytes();
  std::optional<Error> fault;
  const auto replace = [&](const std::optional<LiveFile>& file, const auto& makeText) {
    try {
      if (file) file->replace(makeText());
    } catch (const std::exception& error) {
      if (!fault) fault.emplace(error.what());
    }
  };
  replace(metrics_, [&] { return metricsOf(latest_, metrics_->path()); });
  replace(page_, [&] { return monitorPageOf(latest_, history_, job_, !history_.all().empty()); });
  return fault;
}

void Monitor::writeOrWarn() {
  const std::optional<Error> fault = write();
  if (fault && !hasWarned_) job_.log(fmt::format("warning: monitoring is out of date: {}", fault->what()));
  hasWarned_ = fault.has_value();
}

}  // namespace penstock::detail
