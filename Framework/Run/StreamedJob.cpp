#include "Framework/Run/StreamedJob.h"

#include <fmt/format.h>

namespace penstock::detail {
namespace {

// As far as the shorter goes. Their pieces may have cut them at different places.
bool haveSameOrigins(const std::vector<Stretch>& left, const std::vector<Stretch>& right) {
  std::uint64_t leftStart = 0;
  std::uint64_t rightStart = 0;
  for (auto one = left.begin(), other = right.begin(); one != left.end() && other != right.end();) {
    if (one->origin != other->origin) return false;
    const std::uint64_t leftEnd = leftStart + one->events;
    const std::uint64_t rightEnd = rightStart + other->events;
    if (leftEnd <= rightEnd) leftStart += (one++)->events;
    if (rightEnd <= leftEnd) rightStart += (other++)->events;
  }
  return true;
}

}  // namespace

EventSelection selectStreamedEvents(const JobState& job) {
  const ProcessSection& process = *job.plan.process;
  if (job.shards > 1 || job.ranks > 1) {
    throw UsageError("a stream cannot be shared among shards, tasks or ranks; give each process an input of its own");
  }
  if (!process.onlyEvents->empty()) {
    throw UsageError("a stream cannot be read by number, as --only-events asks; --events N takes its first events");
  }
  return EventSelection({{0, *process.events < 0 ? Source::endless : static_cast<std::uint64_t>(*process.events)}});
}

void resumeStream(JobState& job) {
  const Plan& plan = job.plan;
  std::uint64_t inAll = Source::endless;
  std::uint64_t inSome = 0;
  std::vector<Stretch> stored;
  for (std::size_t output = 0; output < plan.sinks.size(); ++output) {
    RollingOutput* rolling = job.rolling[plan.sinks[output]].get();
    if (rolling == nullptr) continue;
    const std::uint64_t events = job.stored[output].size();
    std::vector<Stretch> stretches = rolling->takeStretches();
    if (!haveSameOrigins(stored, stretches)) {
      throw UsageError(
          fmt::format("{} holds other events than an output before it, so they are from different runs; "
                      "give them new paths, or use --overwrite in place of --resume",
                      plan.nodes[plan.sinks[output]].describe()));
    }
    if (events > inSome) stored = std::move(stretches);
    inSome = std::max(inSome, events);
    inAll = std::min(inAll, events);
  }
  if (inAll == Source::endless) return;
  for (std::size_t output = 0; output < plan.sinks.size(); ++output) {
    const Node& node = plan.nodes[plan.sinks[output]];
    if (node.roll) continue;
    if (node.writer->claims > 0) {
      throw UsageError(fmt::format("{}: {} could not be resumed with the outputs that roll over; give it `roll` too",
                                   node.section.origin.place, node.describe()));
    }
    job.stored[output] = EventSelection({{0, inAll}});
  }
  job.backlog->resumeAfter(std::move(stored), inAll);
}

}  // namespace penstock::detail
