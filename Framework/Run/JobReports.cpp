#include "Framework/Run/JobReports.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "Framework/Digest.h"
#include "Framework/File.h"
#include "Framework/Files/Paths.h"
#include "Framework/Merge.h"
#include "Framework/Run/ReportWriter.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

std::optional<Summary> readSummary(const fs::path& path) {
  try {
    return Summary::fromJson(File(path, O_RDONLY).readAll(Summary::mostFileBytes));
  } catch (const Error&) {
    return std::nullopt;
  }
}

OutputRules summaryRules() {
  return OutputRules::ofReport([](const fs::path& path) { return readSummary(path).has_value(); });
}

// A summary need not name its input, so it stands for that itself.
std::optional<Provenance> provenanceOfSummary(const fs::path& path) {
  std::optional<Summary> summary = readSummary(path);
  if (!summary) return std::nullopt;
  Provenance& made = summary->provenance;
  for (const Summary::Module& module : summary->modules) {
    if (module.label != "source") made.identity += fmt::format("component {} = {}\n", module.label, module.type);
  }
  if (made.shards == 1) made.identity += fmt::format("file summary = {}\n", fingerprintOf(path));
  return made;
}

std::string joinSummaries(const MergeTask& task) {
  std::optional<Summary> whole;
  for (const std::vector<fs::path>& shards : task.jobs) {
    for (const fs::path& path : shards) {
      const Summary part = readSummary(path).value();
      if (!part.undone.empty())
        throw Error(fmt::format("the job of '{}' has not finished: {}", path.string(), part.undone));
      if (whole) whole->seconds += part.seconds;
      whole ? whole->add(part) : void(whole = part);
    }
  }
  whole->provenance = {withoutInput(whole->provenance.identity)};
  OutputFile file(task.output, summaryRules());
  file.write(whole->toJson());
  file.commit();
  return whole->toText() + "The summary of them all is in " + file.path().string();
}
PENSTOCK_MERGED_FORMAT("a summary", provenanceOfSummary, joinSummaries);

}  // namespace

JobReports::JobReports(const JobState& job, const JobOptions& options)
    : job_(job), summaryWriter_(reportWriter(job)), traceWriter_(reportWriter(job)) {
  if (const WriterScope scope(summaryWriter_); !options.summaryPath.empty())
    summaryFile_.emplace(options.summaryPath, summaryRules());
  if (const WriterScope scope(traceWriter_); !options.tracePath.empty()) trace_.emplace(options.tracePath);
}

// Only shards have to prove that they read one input, which costs reading it. Groups that fail alone are each an input
// of their own, which other shards need not even see.
void JobReports::noteProvenance() {
  const bool sharesInput = job_.shards > 1 && !job_.plan.sourceComponent().groupsFailAlone();
  if (summaryFile_) provenance_ = {sharesInput ? job_.identity() : job_.method(), job_.shard, job_.shards};
}

void JobReports::carryOver(Summary& summary, const EventSelection& pending) {
  if (!summaryFile_ || summary.resumedEvents == 0 || isStream(summaryFile_->path())) return;
  const std::optional<Summary> earlier = readSummary(summaryFile_->path());
  if (!earlier || earlier->provenance.differenceFrom(provenance_)) return;
  std::vector<SkippedEvent> kept = earlier->skipped;
  const std::size_t runAgain =
      std::erase_if(kept, [&](const SkippedEvent& event) { return pending.contains(event.number); });
  summary.skippedEvents += earlier->skippedEvents - runAgain;
  summary.skipped.insert(summary.skipped.begin(), kept.begin(), kept.end());
  summary.skipped.resize(std::min(summary.skipped.size(), Summary::mostSkippedListed));
  if (pending.size() == 0 && earlier->undone.empty()) summaryFile_.reset();
}

void JobReports::write(Summary& summary) {
  try {
    if (trace_) {
      trace_->commit();
      for (const std::string& omission : trace_->records().omissions) job_.log("warning: in the trace, " + omission);
      summary.traceNote = describeBusyTime(trace_->records());
    }
    if (!summaryFile_) return;
    summary.provenance = provenance_;
    summaryFile_->write(summary.toJson());
    summaryFile_->commit();
  } catch (const Error& error) {
    throw FailureWithSummary(error, summary);
  }
}

}  // namespace penstock::detail
