#include "Framework/Scheduler/JobState.h"

#include <algorithm>
#include <fstream>

#include "Framework/Fold.h"
#include "Framework/Memory/HeldRows.h"
#include "Framework/Plan/Identity.h"
#include "Framework/Plan/ResolvedJob.h"
#include "Framework/Slot/Slot.h"
#include "Framework/Streaming.h"
#include "Framework/WorkModule.h"

namespace penstock {
namespace detail {
namespace {

std::string cpuName() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name") && line.find(": ") != std::string::npos) return line.substr(line.find(": ") + 2);
  }
  return "an unknown CPU";
}

bool isFollowed(const Plan& plan, const UntypedFold& fold) {
  return std::ranges::any_of(plan.order, [&](std::uint32_t node) {
    return std::ranges::any_of(plan.nodes[node].component->declaredPorts(), [&](const Port* port) {
      return port->kind == PortKind::Folded && static_cast<const UntypedFoldedPort*>(port)->latest == &fold.latest;
    });
  });
}

}  // namespace

JobState::JobState(Plan checkedPlan, TaskPlace ownPlace, std::function<void(std::string_view)> logLine)
    : plan(std::move(checkedPlan)),
      place(std::move(ownPlace)),
      tables(plan.tables.size()),
      stored(plan.sinks.size()),
      log_(std::move(logLine)) {
  const ProcessSection& process = *plan.process;
  const ProcessSection::Shard part = process.parsedShard().value();
  version = PENSTOCK_VERSION;
  heldRows = std::make_shared<HeldRows>();
  ranks = place.areRanks ? place.tasks : 1;
  outputs->rank = rank = place.areRanks ? place.task : 0;
  outputs->resume = resume = *process.resume;
  outputs->overwrite = overwrite = *process.overwrite;
  outputs->shard = shard = part.index;
  outputs->shards = shards = part.count;
  outputs->scratchFolder = *process.scratchOutputs;
  outputs->identity = [this] { return identity(); };
  for (Node& node : plan.nodes) node.writer = std::make_shared<Writer>(outputs, node.type->name);
  if (const auto* source = dynamic_cast<const StreamingSource*>(&plan.sourceComponent());
      source != nullptr && source->isStream()) {
    backlog = std::make_unique<Backlog>(plan.nodes[plan.source], isStopped);
    outputs->whyNoResume = "its events came from a stream, which only an output with the key `roll` can go on in";
  }
  rolling.resize(plan.nodes.size());
  for (const std::uint32_t sink : plan.sinks) {
    if (plan.nodes[sink].roll) rolling[sink] = std::make_unique<RollingOutput>(*this, sink);
    plan.nodes[sink].writer->worksInPlace = plan.sinkAt(sink).mayNameInputs();
    auto* fold = dynamic_cast<UntypedFold*>(&plan.sinkAt(sink));
    if (fold == nullptr) continue;
    fold->endJob = [this, isFollowed = isFollowed(plan, *fold)] {
      // Later events would be under way already.
      if (!isFollowed) throw Error("its isLast can end the job only if a source follows it through a Folded");
      isStopped = isComplete = true;
    };
  }
}

std::string JobState::hardware() const {
  std::string names = cpuName();
  for (const std::string& name : deviceNames) names += ", " + name;
  return names;
}

std::string JobState::resolved() const { return resolvedJob(plan); }

std::string JobState::identity() const {
  const std::string ofMethod = method();
  const std::scoped_lock lock(identityMutex_);
  if (identityOfInput_.empty()) identityOfInput_ = identityOfInput(plan, outputs->inputs);
  // Nothing else tells `merge` that two streams differ. Pieces name their first events, and must stay resumable.
  const bool rolls = std::ranges::any_of(plan.nodes, [](const Node& node) { return node.roll.has_value(); });
  return identityOfInput_ + (backlog && !rolls ? "source.(input) = " + backlog->nameOfThisRun() + '\n' : "") + ofMethod;
}

std::string JobState::method() const {
  const std::scoped_lock lock(identityMutex_);
  if (identityOfMethod_.empty()) identityOfMethod_ = identityOfMethod(plan, outputs->inputs);
  return identityOfMethod_;
}

std::string JobState::methodOf(const Port& product) const {
  return identityOfProduct(plan, product.id, outputs->inputs);
}

void JobState::log(std::string_view message) const {
  const std::scoped_lock lock(logMutex_);
  if (log_) log_(message);
}

DeviceChoice JobState::choiceOfDevices(bool onDevice) const {
  DeviceChoice choice{onDevice ? plan.deviceBackend : "cpu"};
  if (onDevice) choice.devices = deviceIndices;
  choice.reserve = [budget = memory](std::size_t bytes) { return budget->reserve(bytes, "its own queues"); };
  if (!memory->isLimited()) return choice;
  constexpr std::size_t mostForSlots = 4 << 20;
  const std::size_t share = memory->unreserved() / choice.devices.size();
  choice.memoryCap = share - std::min(share / 8, mostForSlots);
  return choice;
}

std::size_t JobState::memoryKeptForWork() const {
  const auto needsPool = [](const Node& node) {
    return node.onDevice && dynamic_cast<const WorkModule*>(node.component.get()) == nullptr;
  };
  if (plan.chains.empty() || std::ranges::any_of(plan.nodes, needsPool)) return 0;
  return choiceOfDevices(true).memoryCap.value_or(0);
}

}  // namespace detail

DeviceChoice chosenDevices(const Setup& setup, const Component& component) {
  const auto& job = static_cast<const detail::JobState&>(setup.job().whole());
  const bool isModule = dynamic_cast<const Module*>(&component) != nullptr;
  return job.choiceOfDevices(std::ranges::any_of(job.plan.nodes, [&](const detail::Node& node) {
    return node.onDevice && (!isModule || node.component.get() == &component);
  }));
}

void WorkModule::workInTurn(Event& event, bool onDevice) const {
  const auto& job = static_cast<const detail::JobState&>(*event.slot_->job);
  const std::scoped_lock turn(job.turnOfWork);
  work(event, job.choiceOfDevices(onDevice));
}

}  // namespace penstock
