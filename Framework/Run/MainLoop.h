#pragma once

// What the main thread does while events run: sleep, apart from the progress bar, the time limits and the other ranks.

#include <functional>

#include "Framework/Run/RankProtocol.h"
#include "Framework/Scheduler/Scheduler.h"

namespace penstock::detail {

void warmUp(Scheduler& scheduler, const ProcessSection& process, const EventSelection& selection,
            std::uint64_t eventsInFlight);

// Each returns when no events are left for this process, or a signal has interrupted the job.
void runLeadersEvents(Scheduler& scheduler, const RunningJob& job, Leader& leader, std::uint64_t allEvents,
                      std::uint64_t eventsInFlight);
void runFollowersEvents(Scheduler& scheduler, const ProcessSection& process, Follower& follower,
                        std::uint64_t eventsInFlight);

}  // namespace penstock::detail
