#pragma once

// What differs at the start of a job whose source is a stream.

#include "Framework/Scheduler/JobState.h"

namespace penstock::detail {

// Throws UsageError for what needs events by their numbers.
EventSelection selectStreamedEvents(const JobState& job);

// Once the sinks have said what they hold: tells the backlog which events to drop, and which have to come again.
// Sinks without a file go on with the others.
void resumeStream(JobState& job);

}  // namespace penstock::detail
