#include "Framework/Run/Lifecycle.h"

#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <utility>

#include "Framework/Parallel.h"
#include "Framework/Plan/InputFiles.h"
#include "Framework/Run/PartialFailure.h"
#include "Framework/Support/EventFault.h"
#include "Framework/Support/Executor.h"

namespace penstock::detail {

void Lifecycle::prepare(const Node& node) {
  try {
    Setup setup(job_->tables, *job_);
    tbb::task_arena(static_cast<int>(std::min(threads_, coreCount()))).execute([&] { node.component->prepare(setup); });
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: [{}]: {}", node.section.origin.place, node.section.name, error.what()));
  } catch (...) {
    rethrowIn(node.describe());
  }
}

template <class Call>
void Lifecycle::callSink(std::uint32_t node, Call call) const {
  try {
    call(job_->plan.sinkAt(node));
  } catch (...) {
    rethrowIn(job_->plan.nodes[node].describe());
  }
}

void Lifecycle::prepareAllButSinks() {
  const Plan& plan = job_->plan;
  for (const std::uint32_t sink : plan.sinks) {
    if (job_->ranks == 1 || plan.sinkAt(sink).allowsRanks()) continue;
    throw UsageError(fmt::format("{}: {} needs all events in one process; leave it out, or run without mpirun",
                                 plan.nodes[sink].section.origin.place, plan.nodes[sink].describe()));
  }
  for (const std::uint32_t index : plan.order) {
    const Node& node = plan.nodes[index];
    if (node.type->role != Role::Sink && node.versions.empty()) prepare(node);
    requireFilesOfVersions(node);
  }
}

void Lifecycle::prepareSinks() {
  refuseOutputsOverInputs(job_->plan);
  for (const std::uint32_t sink : job_->plan.sinks) {
    prepare(job_->plan.nodes[sink]);
    openSinks_.push_back(sink);
  }
}

std::vector<EventSelection> Lifecycle::askWhatIsStored() const {
  std::vector<EventSelection> stored;
  for (const std::uint32_t node : job_->plan.sinks) {
    callSink(node,
             [&](const Sink& sink) { stored.emplace_back(job_->resume ? sink.stored() : std::vector<EventRange>{}); });
  }
  return stored;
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

void Lifecycle::finishSinks(Summary& summary) {
  const std::vector<std::uint32_t>& order = job_->plan.order;
  while (!openSinks_.empty()) {
    const std::uint32_t node = openSinks_.front();
    openSinks_.erase(openSinks_.begin());
    Results results;
    Summary::Module& entry = summary.modules[static_cast<std::size_t>(std::ranges::find(order, node) - order.begin())];
    try {
      callSink(node, [&](Sink& sink) { sink.finish(results); });
    } catch (const Error& error) {
      if (results.entries.empty()) throw;
      entry.results = std::move(results.entries);
      throw PartialFailure(error, summary);
    }
    entry.results = std::move(results.entries);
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
