#include "Framework/Job.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <csignal>
#include <ctime>

#include "Framework/Run/Defaults.h"
#include "Framework/Run/Lifecycle.h"
#include "Framework/Run/MainLoop.h"
#include "Framework/Support/Signals.h"
#include "Framework/Timeline/Observer.h"

namespace penstock {
namespace detail {
namespace {

std::uint64_t peakResidentBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

// An event runs again unless every sink has it.
EventSelection stillToRun(const EventSelection& events, const std::vector<EventSelection>& stored) {
  if (stored.empty()) return events;
  std::vector<EventRange> missing;
  for (const EventSelection& ofSink : stored) {
    const EventSelection lacking = events.without(ofSink);
    missing.insert(missing.end(), lacking.ranges().begin(), lacking.ranges().end());
  }
  return EventSelection(std::move(missing));
}

// One process's part in a job.
class JobRun {
 public:
  JobRun(const Plan& plan, Ranks* ranks)
      : plan_(plan),
        ranks_(ranks),
        job_(plan, ranks != nullptr ? ranks->place() : Ranks::Place{}),
        threads_(chooseThreads(job_)),
        lifecycle_(job_, threads_) {}

  Summary run() {
    job_.rank == 0 ? lead() : follow();
    return std::move(tally_.summary);
  }

 private:
  void lead() {
    Leader leader(ranks_, plan_.sourceComponent());
    try {
      const EventSelection events = prepareInputs();
      lifecycle_.prepareSinks();
      job_.stored = lifecycle_.askWhatIsStored();
      const EventSelection pending = stillToRun(events, job_.stored);
      tally_.summary.resumedEvents = events.size() - pending.size();
      runEvents(
          pending, [&] { leader.open(pending, job_.stored, ranks_ != nullptr ? job_.identity() : ""); },
          [&](Scheduler& scheduler) {
            runLeadersEvents(scheduler, job_, leader, pending.size(), eventsInFlight());
            leader.handOutNoMore();
            leader.gather();
          });
      leader.rankError().throwIfAny();
      for (const auto& [rank, other] : leader.gather()) {
        tally_.add(other);
        lifecycle_.mergeParts(other.sinkParts);
      }
      finish(pending.size(), events.size() == Source::endless);
    } catch (const std::exception&) {
      suspendAfterFailure();
      leader.handOutNoMore();
      leader.gather();
      leader.dismiss(RankError::current().kind);
      throw;
    }
    leader.dismiss(RankError::Kind::None);
  }

  void follow() {
    Follower follower(*ranks_);
    RankError rankError;
    try {
      const EventSelection events = prepareInputs();
      if (auto stored = follower.join(job_.identity())) {
        job_.stored = std::move(*stored);
        lifecycle_.prepareSinks();
        runEvents(
            stillToRun(events, job_.stored), [] {},
            [&](Scheduler& scheduler) { runFollowersEvents(scheduler, *plan_.process, follower, eventsInFlight()); });
        lifecycle_.suspendSinks();
        tally_.sinkParts = lifecycle_.exportParts();
        tally_.summary.peakHostBytes = peakResidentBytes();
      }
    } catch (const std::exception&) {
      rankError = RankError::current();
      suspendAfterFailure();
    }
    follower.leave(tally_, rankError);
  }

  EventSelection prepareInputs() {
    const JobGraph graph = graphOf(plan_);
    for (Observer* observer : observers) observer->beginJob(graph);
    devices_ = openDevices(job_);
    for (const auto& device : devices_) job_.deviceNames.push_back(device->name());
    if (!*plan_.process->quiet && job_.rank == 0) printMessage(describePlacement(graph));
    lifecycle_.prepareAllButSinks();

    Summary& summary = tally_.summary;
    summary.ranks = job_.ranks;
    summary.threads = threads_;
    summary.streams = chooseStreams(plan_, threads_, devices_.size());
    summary.batch = chooseBatch(plan_);
    for (const std::uint32_t index : plan_.order) {
      const Node& node = plan_.nodes[index];
      summary.modules.push_back({node.label, node.type->name, node.onDevice ? plan_.deviceBackend : "cpu", 0, {}});
    }
    return selectEvents(job_);
  }

  std::uint64_t eventsInFlight() const { return std::uint64_t{tally_.summary.streams} * tally_.summary.batch; }

  void runEvents(const EventSelection& pending, const std::function<void()>& afterWarmUp,
                 const std::function<void(Scheduler&)>& runTimed) {
    Summary& summary = tally_.summary;
    Scheduler scheduler(job_, {summary.threads, summary.streams, summary.batch}, std::move(devices_));
    {
      const FinishEventsOnSignal finishEvents;
      warmUp(scheduler, *plan_.process, pending, eventsInFlight());
      afterWarmUp();
      const TimedEvents timedEvents;
      const std::clock_t cpuStart = std::clock();
      const Clock::time_point start = Clock::now();
      runTimed(scheduler);
      summary.seconds = std::chrono::duration<double>(Clock::now() - start).count();
      summary.cpuSeconds = static_cast<double>(std::clock() - cpuStart) / CLOCKS_PER_SEC;
    }
    scheduler.addTo(tally_);
    if (const int signal = interruptingSignal(); signal != 0) {
      throw Error(
          fmt::format("interrupted by SIG{}; the same command with --resume completes the job", sigabbrev_np(signal)));
    }
  }

  void finish(std::uint64_t eventsToRun, bool isEndless) {
    Summary& summary = tally_.summary;
    std::ranges::sort(summary.skipped, {}, &SkippedEvent::number);
    for (std::size_t filter = 0; filter < plan_.filters.size(); ++filter) {
      const Offer& decision = plan_.products[plan_.filters[filter]];
      const DecisionCount& count = tally_.decisions[filter];
      const auto index = static_cast<std::size_t>(std::ranges::find(plan_.order, decision.node) - plan_.order.begin());
      summary.modules[index].results.emplace_back(decision.port->name,
                                                  fmt::format("accepted {} of {} events", count.accepted, count.seen));
    }
    summary.peakHostBytes = std::max(summary.peakHostBytes, peakResidentBytes());
    if (isEndless || summary.events == eventsToRun) {
      lifecycle_.finishSinks(summary);
    } else if (!plan_.sinks.empty()) {
      lifecycle_.suspendSinks();
      printMessage(
          fmt::format("warning: process.seconds ended the job with {} events to go, so its outputs are not "
                      "finished; --resume goes on",
                      eventsToRun - summary.events));
    }
  }

  // The first cause is the one that the job ends with.
  void suspendAfterFailure() {
    try {
      lifecycle_.suspendSinks();
    } catch (const Error& error) {
      printMessage(fmt::format("warning: while closing the outputs: {}", error.what()));
    }
  }

  const Plan& plan_;
  Ranks* ranks_;
  RunningJob job_;
  unsigned threads_;
  Lifecycle lifecycle_;
  std::vector<std::unique_ptr<Device>> devices_;
  Tally tally_;
};

}  // namespace
}  // namespace detail

Summary runJob(const JobFile& job) {
  const detail::Plan plan = detail::makePlan(job);
  return detail::JobRun(plan, detail::connectedRanks()).run();
}

}  // namespace penstock
