#include "Framework/Run/MainLoop.h"

#include <fmt/format.h>
#include <unistd.h>

#include "Framework/Support/Signals.h"

namespace penstock::detail {
namespace {

using PassSeconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds progressTick{200};
constexpr std::chrono::milliseconds leadersTick{2};

Clock::time_point inSeconds(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(PassSeconds(seconds));
}

Clock::time_point deadlineAfter(double seconds) { return seconds > 0 ? inSeconds(seconds) : Clock::time_point::max(); }

class ProgressBar {
 public:
  ProgressBar(bool isWanted, std::uint64_t events, double secondsLimit)
      : isShown_(isWanted && isatty(STDERR_FILENO) == 1), events_(events), secondsLimit_(secondsLimit) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { printProgress(""); }

  void draw(std::uint64_t started) {
    constexpr int width = 30;
    if (!isShown_ || Clock::now() - drawnAt_ < progressTick) return;
    drawnAt_ = Clock::now();
    const double seconds = PassSeconds(drawnAt_ - start_).count();
    const double ofEvents = static_cast<double>(started) / static_cast<double>(events_);
    const double share = std::min(std::max(ofEvents, secondsLimit_ > 0 ? seconds / secondsLimit_ : 0), 1.0);
    const int filled = static_cast<int>(share * width);
    printProgress(fmt::format("[{:=<{}}{:{}}] {:3.0f}%  {} events  {:.0f}/s", "", filled, "", width - filled,
                              100 * share, started, static_cast<double>(started) / seconds));
  }

 private:
  bool isShown_;
  std::uint64_t events_;
  double secondsLimit_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawnAt_ = start_;
};

// Nothing can stop a module from outside, so one that does not return takes the process with it.
void giveUpUnlessItEnds(Scheduler& scheduler, const std::string& overrun) {
  constexpr double graceSeconds = 2;
  if (scheduler.waitUntil(inSeconds(graceSeconds))) return;
  printMessage(
      fmt::format("error: {}\n  It has not returned, so the program ends without closing its outputs.", overrun));
  removePartialFilesForGood();
  std::_Exit(1);
}

struct PassControl {
  Clock::time_point stop = Clock::time_point::max();  // for starting events
  Clock::duration tick = progressTick;
  std::function<void()> onTick = [] {};
};

void runPass(Scheduler& scheduler, const ProcessSection& process, Scheduler::Pass pass, PassControl control) {
  const double timeLimit = *process.moduleSeconds;
  scheduler.start(std::move(pass));
  while (!scheduler.waitUntil(std::min({Clock::now() + control.tick, control.stop, deadlineAfter(timeLimit / 4)}))) {
    if (Clock::now() >= control.stop) {
      scheduler.startNoMoreEvents();
      control.stop = Clock::time_point::max();
    }
    if (const std::optional<std::string> overrun = scheduler.enforceTimeLimit())
      giveUpUnlessItEnds(scheduler, *overrun);
    control.onTick();
  }
}

// The slots drain between two shares of events, so a rank asks for about two seconds' worth.
template <class Team>
void runShares(Scheduler& scheduler, const ProcessSection& process, Team& team, std::uint64_t eventsInFlight,
               const PassControl& control) {
  constexpr double shareSeconds = 2;
  constexpr double mostGrowth = 8;
  for (std::uint64_t wanted = eventsInFlight; interruptingSignal() == 0;) {
    EventSelection share = team.take(wanted);
    const std::uint64_t events = share.size();
    if (events == 0) return;
    const Clock::time_point start = Clock::now();
    runPass(scheduler, process, {std::move(share), events, false}, control);
    const double growth = std::min(shareSeconds / PassSeconds(Clock::now() - start).count(), mostGrowth);
    const auto done = static_cast<double>(scheduler.eventsStarted());
    wanted = std::max(static_cast<std::uint64_t>(growth * done), eventsInFlight);
    control.onTick();
  }
}

}  // namespace

void warmUp(Scheduler& scheduler, const ProcessSection& process, const EventSelection& selection,
            std::uint64_t eventsInFlight) {
  if (selection.size() == 0) return;
  const double seconds = *process.warmupSeconds;
  // A slot's first batch loads kernels and allocates, which would use up the time.
  const std::uint64_t events = std::max(static_cast<std::uint64_t>(*process.warmup), seconds > 0 ? eventsInFlight : 0);
  const auto run = [&](std::uint64_t count, double limit) {
    ProgressBar bar(!*process.quiet && processRank() == 0, count, limit);
    runPass(scheduler, process, {selection, count, true},
            {deadlineAfter(limit), progressTick, [&] { bar.draw(scheduler.eventsStarted()); }});
  };
  if (events > 0) run(events, 0);
  if (seconds > 0) run(Source::endless, seconds);
}

void runLeadersEvents(Scheduler& scheduler, const RunningJob& job, Leader& leader, std::uint64_t allEvents,
                      std::uint64_t eventsInFlight) {
  const ProcessSection& process = *job.plan.process;
  const bool isAlone = job.ranks == 1;
  const Clock::time_point stop = deadlineAfter(*process.seconds);
  ProgressBar bar(!*process.quiet, allEvents, *process.seconds);
  const auto onTick = [&] {
    if (Clock::now() >= stop || interruptingSignal() != 0) leader.handOutNoMore();
    leader.serve();
    if (leader.rankError().kind != RankError::Kind::None) scheduler.startNoMoreEvents();
    bar.draw(isAlone ? scheduler.eventsStarted() : leader.eventsHandedOut());
  };
  // With other ranks, a share that stopped half-way would leave a gap.
  const PassControl control{isAlone ? stop : Clock::time_point::max(), isAlone ? progressTick : leadersTick, onTick};
  runShares(scheduler, process, leader, eventsInFlight, control);
}

void runFollowersEvents(Scheduler& scheduler, const ProcessSection& process, Follower& follower,
                        std::uint64_t eventsInFlight) {
  runShares(scheduler, process, follower, eventsInFlight, {});
}

}  // namespace penstock::detail
