#include "Framework/Run/Lifecycle.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <utility>

#include "Framework/Parallel.h"
#include "Framework/Plan/Identity.h"
#include "Framework/Plan/InputFiles.h"
#include "Framework/Support/EventFault.h"
#include "Framework/Support/Executor.h"

namespace penstock::detail {

Lifecycle::~Lifecycle() {
  if (job_->isStuck) return;
  for (const std::uint32_t sink : job_->plan.sinks) {
    job_->rolling[sink].reset();
    job_->plan.nodes[sink].component.reset();
  }
  job_->outputs->identity = nullptr;
}

void Lifecycle::watchInputs() const {
  const Plan& plan = job_->plan;
  InputWatch& inputs = job_->outputs->inputs;
  for (const std::filesystem::path& file : plan.jobFiles) inputs.protect(file);
  for (const std::filesystem::path& library : librariesOf(plan)) inputs.protect(library);
  for (const std::uint32_t node : plan.order) {
    for (const std::filesystem::path& file : inputFilesOf(plan.nodes[node])) inputs.watch(file);
  }
}

void Lifecycle::enterStage(Writer::Stage stage) const {
  for (const Node& node : job_->plan.nodes) node.writer->stage = stage;
}

void Lifecycle::prepare(const Node& node, Component& component) {
  try {
    const WriterScope scope(node.writer);
    Setup setup(job_->tables, *job_);
    tbb::task_arena(static_cast<int>(std::min(threads_, coreCount()))).execute([&] { component.prepare(setup); });
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: [{}]: {}", node.section.origin.place, node.section.name, error.what()));
  } catch (...) {
    rethrowIn(node.describe());
  }
}

template <class Call>
void Lifecycle::callSink(std::uint32_t node, Call call) const {
  try {
    const WriterScope scope(job_->plan.nodes[node].writer);
    call(job_->sinkAt(node));
  } catch (...) {
    rethrowIn(job_->plan.nodes[node].describe());
  }
}

void Lifecycle::prepareAllButSinks() {
  const Plan& plan = job_->plan;
  for (const std::uint32_t sink : plan.sinks) {
    const bool isSplitByRanks = job_->ranks > 1 && !plan.sinkAt(sink).allowsRanks();
    if (!isSplitByRanks && (job_->shards == 1 || plan.sinkAt(sink).allowsShards())) continue;
    throw UsageError(fmt::format("{}: {} needs all events in one process; leave it out, or run without {}",
                                 plan.nodes[sink].section.origin.place, plan.nodes[sink].describe(),
                                 isSplitByRanks ? "mpirun" : "--shard, as a single task"));
  }
  for (const std::uint32_t index : plan.order) {
    const Node& node = plan.nodes[index];
    if (node.type->role != Role::Sink && node.versions.empty()) prepare(node, *node.component);
    requireFilesOfVersions(node);
  }
  watchInputs();
}

void Lifecycle::prepareSinks() {
  for (const std::uint32_t sink : job_->plan.sinks) refusePathsOverInputs(job_->plan.nodes[sink], *job_->outputs);
  for (const std::uint32_t sink : job_->plan.sinks) {
    prepare(job_->plan.nodes[sink], job_->sinkAt(sink));
    openSinks_.push_back(sink);
  }
}

std::vector<EventSelection> Lifecycle::askWhatIsStored() const {
  std::vector<EventSelection> stored;
  for (const std::uint32_t node : job_->plan.sinks) {
    if (job_->plan.nodes[node].writer->isFinished()) {
      stored.emplace_back(std::vector<EventRange>{{0, Source::endless}});
    } else {
      callSink(node, [&](const Sink& sink) {
        stored.emplace_back(job_->resume ? sink.stored() : std::vector<EventRange>{});
      });
    }
  }
  return stored;
}

void Lifecycle::dropPiecesOfEarlierRun() const {
  for (const std::unique_ptr<RollingOutput>& output : job_->rolling) {
    if (output) output->dropEarlierRun();
  }
}

void Lifecycle::suspendSinks() {
  std::exception_ptr firstFailure;
  for (const std::uint32_t node : std::exchange(openSinks_, {})) {
    try {
      callSink(node, [](Sink& sink) { sink.suspend(); });
    } catch (const Error&) {
      if (!firstFailure) firstFailure = std::current_exception();
    }
  }
  if (firstFailure) std::rethrow_exception(firstFailure);
}

void Lifecycle::finishSink(std::uint32_t node, Results& results) const {
  const Writer& writer = *job_->plan.nodes[node].writer;
  if (!writer.isFinished()) {
    return callSink(node, [&](Sink& sink) {
      sink.finish(results);
      if (writer.uncommitted.empty() || !results.undone.empty()) return;
      results = {};
      throw Error(fmt::format("it did not commit '{}' in finish", writer.uncommitted.begin()->string()));
    });
  }
  callSink(node, [](Sink& sink) { sink.suspend(); });
  const std::vector<std::string> paths(writer.finished.begin(), writer.finished.end());
  results.add("already complete", fmt::format("{}", fmt::join(paths, ", ")));
}

void Lifecycle::finishSinks(Summary& summary) {
  const std::vector<std::uint32_t>& order = job_->plan.order;
  enterStage(Writer::Stage::Finish);
  while (!openSinks_.empty()) {
    const std::uint32_t node = openSinks_.front();
    openSinks_.erase(openSinks_.begin());
    Results results;
    std::optional<Error> failure;
    try {
      finishSink(node, results);
    } catch (const Error& error) {
      if (results.entries.empty()) throw;
      failure = error;
    }
    Summary::Module& entry = summary.modules[static_cast<std::size_t>(std::ranges::find(order, node) - order.begin())];
    entry.results = std::move(results.entries);
    entry.counts = std::move(results.counts);
    entry.measurements = std::move(results.measurements);
    if (failure) throw FailureWithSummary(*failure, summary);
    if (summary.undone.empty() && !results.undone.empty())
      summary.undone = job_->plan.nodes[node].describe() + ": " + results.undone;
  }
}

std::vector<std::string> Lifecycle::exportParts() const {
  std::vector<std::string> parts;
  for (const std::uint32_t node : job_->plan.sinks)
    callSink(node, [&](const Sink& sink) { parts.push_back(sink.exportPart()); });
  return parts;
}

void Lifecycle::mergeParts(const std::vector<std::string>& parts) const {
  for (std::size_t index = 0; index < parts.size(); ++index) {
    callSink(job_->plan.sinks.at(index), [&](Sink& sink) { sink.mergePart(parts[index]); });
  }
}

}  // namespace penstock::detail
