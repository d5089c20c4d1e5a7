#include "Framework/Run/MainLoop.h"

namespace penstock::detail {
namespace {

using PassSeconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds progressTick{200};
constexpr std::chrono::milliseconds leadersTick{2};

Clock::time_point inSeconds(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(PassSeconds(seconds));
}

Clock::time_point deadlineAfter(double seconds) { return seconds > 0 ? inSeconds(seconds) : Clock::time_point::max(); }

}  // namespace

struct MainLoop::Control {
  Clock::time_point stop = Clock::time_point::max();  // for starting events
  Clock::duration tick = progressTick;
  std::function<void()> onTick = [] {};
};

MainLoop::MainLoop(const std::shared_ptr<JobState>& job, Concurrency concurrency,
                   std::vector<std::unique_ptr<Device>> devices, std::function<void(const Progress&)> progress)
    : job_(*job),
      process_(*job->plan.process),
      eventsInFlight_(std::uint64_t{concurrency.streams} * concurrency.batch),
      progress_(*process_.quiet || job->rank != 0 ? nullptr : std::move(progress)),
      scheduler_(std::make_shared<Scheduler>(job, concurrency, std::move(devices))) {}

MainLoop::~MainLoop() {
  if (scheduler_) scheduler_->drain();
}

std::function<void(std::uint64_t)> MainLoop::meterFor(std::uint64_t allEvents, double secondsLimit) const {
  return [=, this, start = Clock::now(), shownAt = Clock::now()](std::uint64_t started) mutable {
    if (!progress_ || Clock::now() - shownAt < progressTick) return;
    shownAt = Clock::now();
    const double seconds = PassSeconds(shownAt - start).count();
    const double ofEvents = static_cast<double>(started) / static_cast<double>(allEvents);
    progress_({std::min(std::max(ofEvents, secondsLimit > 0 ? seconds / secondsLimit : 0), 1.0), started, seconds});
  };
}

// Nothing can stop a module from outside, so all that it may still touch is left to it.
void MainLoop::giveUpUnlessItEnds(const std::string& overrun) {
  constexpr double graceSeconds = 2;
  if (scheduler_->waitUntil(inSeconds(graceSeconds))) return;
  job_.isStuck = true;
  std::ignore = new std::shared_ptr(std::move(scheduler_));
  throw JobIsStuck(overrun + "\n  It has not returned, so the job ends without closing its outputs.");
}

void MainLoop::runPass(Pass pass, Control control) {
  const double timeLimit = *process_.moduleSeconds;
  scheduler_->start(std::move(pass));
  while (!scheduler_->waitUntil(std::min({Clock::now() + control.tick, control.stop, deadlineAfter(timeLimit / 4)}))) {
    if (Clock::now() >= control.stop) {
      scheduler_->startNoMoreEvents();
      control.stop = Clock::time_point::max();
    }
    if (const std::optional<std::string> overrun = scheduler_->enforceTimeLimit()) giveUpUnlessItEnds(*overrun);
    control.onTick();
  }
}

// The slots drain between two shares of events, so a rank asks for about two seconds' worth.
template <class Ranks>
void MainLoop::runShares(Ranks& ranks, const Control& control) {
  constexpr double shareSeconds = 2;
  constexpr double mostGrowth = 8;
  for (std::uint64_t wanted = eventsInFlight_; !job_.isStopped;) {
    EventSelection share = ranks.take(wanted);
    const std::uint64_t events = share.size();
    if (events == 0) return;
    const Clock::time_point start = Clock::now();
    runPass({std::move(share), events, false}, control);
    const double growth = std::min(shareSeconds / PassSeconds(Clock::now() - start).count(), mostGrowth);
    const auto done = static_cast<double>(scheduler_->eventsStarted());
    wanted = std::max(static_cast<std::uint64_t>(growth * done), eventsInFlight_);
    control.onTick();
  }
}

void MainLoop::warmUp(const EventSelection& selection) {
  if (job_.backlog) return;  // its events come only once
  const double seconds = *process_.warmupSeconds;
  // A slot's first batch loads kernels and allocates, which would use up the time.
  const std::uint64_t events =
      std::max(static_cast<std::uint64_t>(*process_.warmup), seconds > 0 ? eventsInFlight_ : 0);
  const auto run = [&](std::uint64_t count, double limit) {
    const auto meter = meterFor(count, limit);
    runPass({selection, count, true},
            {deadlineAfter(limit), progressTick, [&] { meter(scheduler_->eventsStarted()); }});
  };
  if (selection.size() > 0 && events > 0) run(events, 0);
  if (selection.size() > 0 && seconds > 0) run(Source::endless, seconds);
}

void MainLoop::lead(Leader& leader, std::uint64_t allEvents) {
  const bool isAlone = job_.ranks == 1;
  const Clock::time_point stop = deadlineAfter(*process_.seconds);
  const auto meter = meterFor(allEvents, *process_.seconds);
  const auto onTick = [&] {
    if (Clock::now() >= stop || job_.isStopped) leader.handOutNoMore();
    leader.serve();
    if (leader.rankError().kind != RankError::Kind::None) scheduler_->startNoMoreEvents();
    meter(isAlone ? scheduler_->eventsStarted() : leader.eventsHandedOut());
  };
  // With other ranks, a share that stopped half-way would leave a gap.
  runShares(leader, {isAlone ? stop : Clock::time_point::max(), isAlone ? progressTick : leadersTick, onTick});
}

void MainLoop::follow(Follower& follower) { runShares(follower, {}); }

}  // namespace penstock::detail
