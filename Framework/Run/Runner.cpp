#include "Framework/Run/Runner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ctime>

#include "Framework/Parallel.h"
#include "Framework/Run/Defaults.h"
#include "Framework/Run/JobReports.h"
#include "Framework/Run/Lifecycle.h"
#include "Framework/Run/MainLoop.h"
#include "Framework/Run/Monitor.h"
#include "Framework/Run/ProcessMemory.h"
#include "Framework/Run/StreamedJob.h"
#include "Framework/Timeline/Observer.h"

namespace penstock::detail {
namespace {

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

class Runner {
 public:
  Runner(std::shared_ptr<JobState> job, const JobOptions& options)
      : job_(std::move(job)), plan_(job_->plan), options_(options), lifecycle_(*job_, chooseThreads(*job_)) {}

  Summary run() {
    job_->rank == 0 ? lead() : follow();
    return std::move(summary_);
  }

 private:
  void lead() {
    Leader leader(connectedRanks(), plan_.sourceComponent());
    try {
      lifecycle_.watchInputs();
      JobReports reports(*job_, options_);
      Monitor monitor(*job_, options_);
      const EventSelection events = prepareInputs();
      reports.noteProvenance();
      lifecycle_.prepareSinks();
      job_->stored = lifecycle_.askWhatIsStored();
      if (job_->backlog) resumeStream(*job_);
      lifecycle_.dropPiecesOfEarlierRun();
      const EventSelection pending = stillToRun(events, job_->stored);
      summary_.resumedEvents = events.size() - pending.size();
      runEvents(
          pending, [&] { leader.open(pending, job_->stored, job_->ranks > 1 ? job_->identity() : ""); },
          [&](MainLoop& loop) {
            const std::jthread watching = monitor.watch(summary_, loop.statistics());
            loop.lead(leader, pending.size());
            leader.handOutNoMore();
            leader.gather();
          });
      leader.rankError().throwIfAny();
      for (const auto& [rank, other] : leader.gather()) {
        summary_.add(Summary::fromJson(other.summary));
        lifecycle_.mergeParts(other.sinkParts);
      }
      reports.carryOver(summary_, pending);
      finish(pending.size(), events.size() == Source::endless, reports);
      monitor.finish(summary_);
    } catch (const JobIsStuck&) {
      throw;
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
    Follower follower(*connectedRanks());
    Tally tally;
    RankError error;
    try {
      lifecycle_.watchInputs();
      const EventSelection events = prepareInputs();
      if (auto stored = follower.join(job_->identity())) {
        job_->stored = std::move(*stored);
        lifecycle_.prepareSinks();
        runEvents(
            stillToRun(events, job_->stored), [] {}, [&](MainLoop& loop) { loop.follow(follower); });
        lifecycle_.suspendSinks();
        tally = {summary_.toJson(), lifecycle_.exportParts()};
      }
    } catch (const JobIsStuck&) {
      throw;
    } catch (const std::exception&) {
      error = RankError::current();
      suspendAfterFailure();
    }
    follower.leave(tally, error, job_->isStopped);
  }

  EventSelection prepareInputs() {
    const JobGraph graph = graphOf(plan_);
    for (Observer* observer : observers) observer->beginJob(graph);
    devices_ = openDevices(*job_);
    job_->memory =
        std::make_shared<MemoryBudget>(parseBytes(*plan_.process->memory), devices_.size(), hostMemoryOf(*job_));
    if (!*plan_.process->quiet && job_->rank == 0) job_->log(describePlacement(graph));
    lifecycle_.prepareAllButSinks();

    summary_.ranks = job_->ranks;
    summary_.cores = coreCount();
    summary_.memoryLimitBytes = hostMemoryOf(*job_).share;
    summary_.threads = chooseThreads(*job_);
    summary_.skippedEarlier = job_->rank == 0 ? job_->skippedEarlier().size() : 0;
    for (const std::uint32_t index : plan_.order) {
      const Node& node = plan_.nodes[index];
      summary_.modules.push_back({node.label, node.type->name, node.onDevice ? plan_.deviceBackend : "cpu", 0, {}});
    }
    EventSelection events = job_->backlog ? selectStreamedEvents(*job_) : selectEvents(*job_);
    job_->events = events.ranges();
    return events;
  }

  void runEvents(const EventSelection& pending, const std::function<void()>& afterWarmUp,
                 const std::function<void(MainLoop&)>& runTimed) {
    lifecycle_.enterStage(Writer::Stage::Events);
    // No sooner, so that the outputs open while the devices start.
    summary_.batch = chooseBatch(plan_, devices_);
    summary_.streams = chooseStreams(plan_, summary_.threads, summary_.batch, devices_.size());
    MainLoop loop(job_, {summary_.threads, summary_.streams, summary_.batch}, std::move(devices_), options_.progress);
    loop.warmUp(pending);
    afterWarmUp();
    {
      const TimedEvents timedEvents;
      const std::clock_t cpuStart = std::clock();
      const Clock::time_point start = Clock::now();
      runTimed(loop);
      summary_.seconds = std::chrono::duration<double>(Clock::now() - start).count();
      summary_.cpuSeconds = static_cast<double>(std::clock() - cpuStart) / CLOCKS_PER_SEC;
    }
    loop.statistics().addTo(summary_);
    summary_.peakHostBytes = peakResidentBytes();
    if (job_->isStopped) summary_.undone = "the job was stopped";
    job_->outputs->verifyInputs();
  }

  void finish(std::uint64_t eventsToRun, bool isEndless, JobReports& reports) {
    // A stream cannot be read again, so its outputs are finished however it ends.
    const bool hasEventsLeft =
        !job_->isComplete && !job_->backlog && (isEndless ? !summary_.undone.empty() : summary_.events < eventsToRun);
    if (!hasEventsLeft) {
      summary_.undone.clear();
    } else if (summary_.undone.empty() && !plan_.sinks.empty()) {
      summary_.undone =
          fmt::format("process.seconds ended the job with {} events to go", eventsToRun - summary_.events);
    }
    if (!summary_.undone.empty()) summary_.undone += howToGoOn();
    if (job_->backlog && job_->backlog->wasCutShort() && !job_->isComplete) {
      summary_.undone = "the job was stopped before its input ended; its outputs are closed, with the events so far";
    }
    try {
      hasEventsLeft ? lifecycle_.suspendSinks() : lifecycle_.finishSinks(summary_);
      if (job_->backlog && job_->backlog->failure()) throw FailureWithSummary(*job_->backlog->failure(), summary_);
    } catch (FailureWithSummary& failure) {
      failure.summary.undone = failure.what();
      reports.write(failure.summary);
      throw;
    }
    reports.write(summary_);
  }

  std::string howToGoOn() const {
    std::vector<std::string> forgetful;
    for (const std::uint32_t sink : plan_.sinks) {
      const Writer& writer = *plan_.nodes[sink].writer;
      if (!writer.keepsProgress && !writer.isFinished()) forgetful.push_back(plan_.nodes[sink].describe());
    }
    if (forgetful.empty()) return "; the same command with --resume completes it";
    return fmt::format("; run it again with --resume, and with time for all events: {} cannot keep a part of them",
                       fmt::join(forgetful, " and "));
  }

  // The first cause is the one that the job ends with.
  void suspendAfterFailure() {
    if (const std::optional<std::string> change = job_->outputs->inputs.findChange(); change && !isAbout(*change)) {
      job_->log("warning: " + *change);
    }
    try {
      lifecycle_.suspendSinks();
    } catch (const Error& error) {
      job_->log(fmt::format("warning: while closing the outputs: {}", error.what()));
    }
  }

  static bool isAbout(const std::string& cause) {
    return RankError::current().message.find(cause) != std::string::npos;
  }

  std::shared_ptr<JobState> job_;
  const Plan& plan_;
  const JobOptions& options_;
  Lifecycle lifecycle_;
  std::vector<std::unique_ptr<Device>> devices_;
  Summary summary_;
};

}  // namespace

Summary runToEnd(const std::shared_ptr<JobState>& job, const JobOptions& options) { return Runner(job, options).run(); }

}  // namespace penstock::detail
