#include "Framework/internal/Observer.h"

#include <algorithm>
#include <array>

#include "Framework/Timeline.h"
#include "Framework/internal/Slot.h"

namespace penstock {
namespace detail {
namespace {

std::atomic<bool> eventsAreTimed = false;
thread_local std::vector<Span> openSpans;
thread_local ThreadRole roleOfThread = ThreadRole::Other;

void openSpan(Span span) {
  span.start = timelineNow();
  openSpans.push_back(std::move(span));
  for (Observer* observer : observers) observer->enter(openSpans.back());
}

bool readsDeviceResults(const Plan& plan, const Node& node) {
  return node.onDevice ||
         std::ranges::any_of(node.needs, [&](std::uint32_t need) { return plan.nodes[need].onDevice; });
}

}  // namespace

constinit std::vector<Observer*> observers;

Listening::Listening(Observer& observer) : observer_(&observer) { observers.push_back(observer_); }

Listening::~Listening() { std::erase(observers, observer_); }

TimedEvents::TimedEvents() {
  for (Observer* observer : observers) observer->beginTimedEvents();
  eventsAreTimed = true;
}

TimedEvents::~TimedEvents() {
  eventsAreTimed = false;
  for (Observer* observer : observers) observer->endTimedEvents();
}

void Observed::open(Phase phase, const Slot& slot, std::uint32_t node, std::uint32_t position) {
  Span span{phase, false, {}, currentCause(), 0};
  span.cause.slot = slot.number;
  span.cause.firstEvent = position == wholeBatch ? slot.numbers.front() : slot.numbers[position];
  span.cause.lastEvent = position == wholeBatch ? slot.numbers.back() : slot.numbers[position];
  span.cause.isRecording |= phase == Phase::Record;
  if (node == noNode) {
    span.name = phaseName(phase);
  } else {
    span.cause.module = slot.plan.nodes[node].label;
    span.name = span.cause.module + ' ' + phaseName(phase);
    span.readsDeviceResults = phase != Phase::Acquire && readsDeviceResults(slot.plan, slot.plan.nodes[node]);
  }
  openSpan(std::move(span));
}

void Observed::close() {
  for (Observer* observer : observers) observer->leave(openSpans.back());
  openSpans.pop_back();
}

void assignThreadRole(ThreadRole role) {
  if (roleOfThread == ThreadRole::Other) roleOfThread = role;
}

ThreadRole threadRole() { return roleOfThread; }

const std::string& threadName() {
  static constexpr std::array roles{"thread ", "worker ", "service ", "callbacks "};
  static std::array<std::atomic<unsigned>, roles.size()> named{};
  const auto role = static_cast<std::size_t>(roleOfThread);
  thread_local const std::string name = roles.at(role) + std::to_string(named.at(role)++);
  return name;
}

// The span ends before the slot is handed over, since the job may be over soon after that.
void observeCallback(const Slot& slot) {
  if (observers.empty()) return;
  assignThreadRole(ThreadRole::Callback);
  const Observed observed(Phase::Callback, slot);
}

Cause currentCause() {
  if (!openSpans.empty()) return openSpans.back().cause;
  return {.isTimed = eventsAreTimed.load(std::memory_order_relaxed)};
}

const char* phaseName(Phase phase) {
  static constexpr std::array names{"produce", "acquire",  "consume", "range",  "chain",
                                    "upload",  "download", "record",  "replay", "callback"};
  return names.at(static_cast<std::size_t>(phase));
}

std::uint64_t timelineNow() {
  return static_cast<std::uint64_t>(std::chrono::nanoseconds(Clock::now().time_since_epoch()).count());
}

}  // namespace detail

TimelineRange::TimelineRange(std::string_view name) : isOpen_(!detail::observers.empty()) {
  if (isOpen_) detail::openSpan({detail::Phase::Named, false, std::string(name), detail::currentCause(), 0});
}

TimelineRange::~TimelineRange() {
  if (isOpen_) detail::Observed::close();
}

}  // namespace penstock
