#include "Framework/Run/Defaults.h"

#include <fmt/format.h>

#include <bit>
#include <thread>

#include "Framework/Backend/Registry.h"
#include "Framework/Memory/DeviceContext.h"
#include "Framework/Parallel.h"
#include "Framework/Run/RankProtocol.h"
#include "Framework/Streaming.h"
#include "Framework/Support/Executor.h"

namespace penstock::detail {
namespace {

EventSelection eventsOfWholeJob(const JobState& job) {
  const Plan& plan = job.plan;
  const ProcessSection& process = *plan.process;
  const std::uint64_t available = plan.sourceComponent().size();
  if (!process.onlyEvents->empty()) {
    EventSelection selection = EventSelection::parse(*process.onlyEvents);
    const std::uint64_t last = selection[selection.size() - 1];
    if (last < available) return selection;
    throw UsageError(
        fmt::format("--only-events asks for event {}, but the source has {} events, numbered from 0", last, available));
  }
  if (*process.events < 0 && available == Source::endless && *process.seconds == 0) {
    throw UsageError("the source is endless; say when to stop with --events N, process.events or process.seconds");
  }
  if (*process.events < 0) return EventSelection({{0, available}});
  const auto asked = static_cast<std::uint64_t>(*process.events);
  if (asked > available && job.rank == 0) {
    job.log(fmt::format("warning: {} events were asked for, but the source has only {}", asked, available));
  }
  return EventSelection({{0, std::min(asked, available)}});
}

// Only ranks are sure to have been given one list. Other tasks have divided theirs at the roll call.
std::vector<int> chooseDevices(const JobState& job, const Backend& backend) {
  const std::vector<int>& given = *job.plan.process->devices;
  if (job.plan.processSection.find("devices") != nullptr)
    return job.ranks > 1 ? devicesOfTask(given, job.place) : given;
  std::vector<int> usable;
  for (int index = 0; index < backend.deviceCount(); ++index) {
    if (!backend.whyUnusable(index)) usable.push_back(index);
  }
  return usable.empty() ? given : std::vector{devicesOfTask(usable, job.place).front()};
}

}  // namespace

std::vector<int> devicesOfTask(const std::vector<int>& devices, const TaskPlace& place) {
  std::vector<int> own;
  for (std::size_t next = place.localTask % devices.size(); next < devices.size(); next += place.localTasks)
    own.push_back(devices[next]);
  return own;
}

std::vector<std::unique_ptr<Device>> openDevices(JobState& job) {
  const Plan& plan = job.plan;
  if (plan.needsDevice && plan.whyNoDevice) {
    throw Error(
        fmt::format("the job needs the {} back end, but {}. Where every module has a CPU implementation, use "
                    "--backend auto or cpu, and remove any module's own `backend`",
                    plan.deviceBackend, *plan.whyNoDevice));
  }
  std::vector<std::unique_ptr<Device>> devices;
  if (plan.chains.empty()) return devices;
  const Backend& backend = *registry().backends.at(plan.deviceBackend);
  job.deviceIndices = chooseDevices(job, backend);
  for (const int index : job.deviceIndices)
    job.deviceNames.push_back(devices.emplace_back(backend.open(index))->name());
  return devices;
}

HostMemory hostMemoryOf(const JobState& job) {
  return {job.limits.memoryBytes, job.limits.memoryBytes / job.place.localTasks};
}

unsigned chooseThreads(const JobState& job) {
  if (*job.plan.process->threads > 0) return *job.plan.process->threads;
  const TaskPlace& place = job.place;
  const unsigned ofAllTasks = place.localCores > 0 ? place.localCores : std::thread::hardware_concurrency();
  return std::clamp(std::min(ofAllTasks, job.limits.cores) / place.localTasks, 1U, coreCount());
}

unsigned chooseBatch(const Plan& plan, const std::vector<std::unique_ptr<Device>>& devices) {
  if (*plan.process->batch > 0) return *plan.process->batch;
  std::optional<std::uint32_t> least;
  for (const Node& node : plan.nodes) {
    const auto preferred = node.onDevice ? static_cast<const Module&>(*node.component).preferredBatch() : std::nullopt;
    if (preferred) least = std::min(*preferred, least.value_or(*preferred));
  }
  if (!least) return 1;
  // A batch that does not fit the budget runs event by event, which is far slower than a smaller one.
  for (const auto& device : devices) {
    constexpr std::size_t bytesForEvent = 64 << 20;  // enough for the largest that the shipped modules expect
    constexpr std::size_t smallBatch = 8;
    const std::size_t fitting = std::bit_floor(budgetOf(*plan.process, *device) / bytesForEvent);
    least = std::min<std::size_t>(*least, std::max(fitting, smallBatch));
  }
  // A stream's events wait for their batch to fill, and then for all of it to be read.
  constexpr std::uint32_t mostOfStream = 4;
  const auto* streaming = dynamic_cast<const StreamingSource*>(&plan.sourceComponent());
  return std::clamp(*least, 1U, streaming != nullptr && streaming->isStream() ? mostOfStream : ~0U);
}

// Enough slots to keep the workers or the devices busy while some wait for a copy, a file or their turn at the sinks.
unsigned chooseStreams(const Plan& plan, unsigned threads, unsigned batch, std::size_t devices) {
  // Each slot is slow to start, so there are fewer where batches are large. Reading keeps about two from the device.
  const unsigned streamsPerDevice = batch < 32 ? 16 : batch < 64 || plan.sourceComponent().blocks() ? 8 : 6;
  const auto lanes = static_cast<unsigned>(std::max<std::size_t>(devices, 1));
  // Each device gets as many, and so none is left idle.
  if (*plan.process->streams > 0) return (*plan.process->streams + lanes - 1) / lanes * lanes;
  if (!plan.chains.empty()) return streamsPerDevice * lanes;
  return plan.sinks.empty() && !plan.sourceComponent().blocks() ? threads : 2 * threads;
}

EventSelection selectEvents(const JobState& job) {
  EventSelection events = eventsOfWholeJob(job);
  if (job.shards == 1) return events;
  if (events.size() == Source::endless)
    throw UsageError("an endless source has no shards; give --events N for them all");
  const auto startOf = [&](std::uint64_t shard) {
    const std::uint64_t even = events.size() / job.shards * shard + std::min(shard, events.size() % job.shards);
    return endOfGroupAt(events, even, job.plan.sourceComponent());
  };
  return events.slice(startOf(job.shard), startOf(job.shard + 1));
}

}  // namespace penstock::detail
