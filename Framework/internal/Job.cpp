#include "Framework/Job.h"

#include <fmt/format.h>
#include <oneapi/tbb/task_arena.h>
#include <sys/resource.h>
#include <unistd.h>

#include <ctime>

#include "Framework/internal/Observer.h"
#include "Framework/internal/Registry.h"
#include "Framework/internal/Scheduler.h"

namespace penstock {
namespace detail {
namespace {

using Seconds = std::chrono::duration<double>;

std::vector<std::unique_ptr<Device>> openDevices(const Plan& plan) {
  if (plan.needsDevice && plan.whyNoDevice) {
    throw Error(
        fmt::format("the job needs the {} back end, but {}. Where every module has a CPU implementation, use "
                    "--backend auto or cpu, and remove any module's own `backend`",
                    plan.deviceBackend, *plan.whyNoDevice));
  }
  std::vector<std::unique_ptr<Device>> devices;
  if (plan.chains.empty()) return devices;
  for (const int index : *plan.process->devices)
    devices.push_back(registry().backends.at(plan.deviceBackend)->open(index));
  return devices;
}

unsigned chooseBatch(const Plan& plan) {
  if (*plan.process->batch > 0) return *plan.process->batch;
  std::optional<std::uint32_t> least;
  for (const Node& node : plan.nodes) {
    const auto preferred = node.onDevice ? static_cast<const Module&>(*node.component).preferredBatch() : std::nullopt;
    if (preferred) least = std::min(*preferred, least.value_or(*preferred));
  }
  return std::max(least.value_or(1), 1U);
}

// Enough slots to keep the workers or the devices busy while some wait for a copy, a file or their turn at the sinks.
unsigned chooseStreams(const Plan& plan, unsigned threads) {
  constexpr unsigned streamsPerDevice = 16;
  if (*plan.process->streams > 0) return *plan.process->streams;
  if (!plan.chains.empty()) return streamsPerDevice * static_cast<unsigned>(plan.process->devices->size());
  return plan.sinks.empty() && !plan.sourceComponent().blocks() ? threads : 2 * threads;
}

void prepareNode(const Node& node, std::vector<HostTable>& tables) {
  try {
    static const JobInfo job;
    Setup setup(tables, job);
    node.component->prepare(setup);
    for (const Port* port : node.component->declaredPorts()) {
      if (port->kind == PortKind::ConditionsOutput && !tables[port->id].storage) {
        throw Error(fmt::format("it did not publish '{}'", port->name));
      }
    }
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: [{}]: {}", node.section.origin.place, node.section.name, error.what()));
  } catch (...) {
    rethrowIn(node.describe());
  }
}

EventSelection selectEvents(const Plan& plan) {
  const Process& process = *plan.process;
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
  if (*process.events < 0) return EventSelection(available);
  const auto asked = static_cast<std::uint64_t>(*process.events);
  if (asked > available) {
    printMessage(fmt::format("warning: {} events were asked for, but the source has only {}", asked, available));
  }
  return EventSelection(std::min(asked, available));
}

void drawProgress(std::uint64_t started, double share, double seconds) {
  constexpr int width = 30;
  const int filled = static_cast<int>(std::min(share, 1.0) * width);
  printProgress(fmt::format("[{:=<{}}{:{}}] {:3.0f}%  {} events  {:.0f}/s", "", filled, "", width - filled,
                            100 * std::min(share, 1.0), started, static_cast<double>(started) / seconds));
}

// The main thread sleeps here, apart from the progress bar and the time limit.
void runPass(Scheduler& scheduler, const Scheduler::Pass& pass, double limit, const Process& process) {
  constexpr std::chrono::milliseconds tick{200};
  const bool showsProgress = !*process.quiet && isatty(STDERR_FILENO) == 1;
  const Clock::time_point start = Clock::now();
  auto stop =
      limit > 0 ? start + std::chrono::duration_cast<Clock::duration>(Seconds(limit)) : Clock::time_point::max();
  scheduler.start(pass);
  while (!scheduler.waitUntil(std::min(Clock::now() + tick, stop))) {
    if (Clock::now() >= stop) {
      scheduler.startNoMoreEvents();
      stop = Clock::time_point::max();
    }
    const double elapsed = Seconds(Clock::now() - start).count();
    const std::uint64_t started = scheduler.eventsStarted();
    const double share = static_cast<double>(started) / static_cast<double>(pass.events);
    if (showsProgress) drawProgress(started, std::max(share, limit > 0 ? elapsed / limit : 0), elapsed);
  }
  printProgress("");
}

void warmUp(Scheduler& scheduler, const EventSelection& selection, std::uint64_t eventsInFlight,
            const Process& process) {
  if (selection.size() == 0) return;
  const double seconds = *process.warmupSeconds;
  // A slot's first batch loads kernels and allocates, which would use up the time.
  const std::uint64_t events = std::max(static_cast<std::uint64_t>(*process.warmup), seconds > 0 ? eventsInFlight : 0);
  if (events > 0) runPass(scheduler, {&selection, events, true}, 0, process);
  if (seconds > 0) runPass(scheduler, {&selection, Source::endless, true}, seconds, process);
}

void finishSinks(const Plan& plan, Summary& summary) {
  for (std::size_t index = 0; index < plan.order.size(); ++index) {
    const Node& node = plan.nodes[plan.order[index]];
    if (node.type->role != Role::Sink) continue;
    try {
      Results results;
      static_cast<Sink&>(*node.component).finish(results);
      summary.modules[index].results = std::move(results.entries);
    } catch (...) {
      rethrowIn(node.describe());
    }
  }
}

std::uint64_t peakResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

Summary run(const Plan& plan) {
  const Process& process = *plan.process;
  for (Observer* observer : observers) observer->beginJob(plan);
  std::vector<std::unique_ptr<Device>> devices = openDevices(plan);
  if (!*process.quiet) printMessage(describePlacement(plan));

  Summary summary;
  summary.threads = *process.threads > 0 ? *process.threads : coreCount();
  std::vector<HostTable> tables(plan.tables.size());
  for (const std::uint32_t index : plan.order) {
    const Node& node = plan.nodes[index];
    tbb::task_arena(static_cast<int>(std::min(summary.threads, coreCount()))).execute([&] {
      prepareNode(node, tables);
    });
    summary.modules.push_back({node.label, node.type->name, node.onDevice ? plan.deviceBackend : "cpu", 0, {}});
  }
  summary.streams = chooseStreams(plan, summary.threads);
  summary.batch = chooseBatch(plan);
  const EventSelection selection = selectEvents(plan);

  Scheduler scheduler(plan, tables, {summary.threads, summary.streams, summary.batch}, std::move(devices));
  warmUp(scheduler, selection, std::uint64_t{summary.streams} * summary.batch, process);
  std::optional<TimedEvents> timedEvents(std::in_place);
  const std::clock_t cpuStart = std::clock();
  const Clock::time_point start = Clock::now();
  runPass(scheduler, {&selection, selection.size(), false}, *process.seconds, process);
  summary.seconds = Seconds(Clock::now() - start).count();
  summary.cpuSeconds = static_cast<double>(std::clock() - cpuStart) / CLOCKS_PER_SEC;
  timedEvents.reset();
  scheduler.addTo(summary);
  finishSinks(plan, summary);
  summary.peakHostBytes = peakResidentBytes();
  return summary;
}

}  // namespace
}  // namespace detail

Summary runJob(const JobFile& job) { return detail::run(detail::makePlan(job)); }

}  // namespace penstock
