#include "Framework/Timeline/Observer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>

#include "Framework/Timeline.h"

namespace penstock {
namespace {

std::atomic<bool> eventsAreTimed = false;
thread_local std::vector<Span> openSpans;
thread_local ThreadRole roleOfThread = ThreadRole::Other;

}  // namespace

Listening::Listening(Observer& observer) : observer_(&observer) { detail::observers.push_back(observer_); }

Listening::~Listening() { std::erase(detail::observers, observer_); }

namespace detail {

constinit std::vector<Observer*> observers;

TimedEvents::TimedEvents() {
  for (Observer* observer : observers) observer->beginTimedEvents();
  eventsAreTimed = true;
}

TimedEvents::~TimedEvents() {
  eventsAreTimed = false;
  for (Observer* observer : observers) observer->endTimedEvents();
}

void openSpan(Span span) {
  span.start = timelineNow();
  openSpans.push_back(std::move(span));
  for (Observer* observer : observers) observer->enter(openSpans.back());
}

void closeSpan() {
  for (Observer* observer : observers) observer->leave(openSpans.back());
  openSpans.pop_back();
}

}  // namespace detail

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
  return static_cast<std::uint64_t>(
      std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count());
}

TimelineRange::TimelineRange(std::string_view name) : isOpen_(!detail::observers.empty()) {
  if (isOpen_) detail::openSpan({Phase::Named, false, std::string(name), currentCause(), 0});
}

TimelineRange::~TimelineRange() {
  if (isOpen_) detail::closeSpan();
}

}  // namespace penstock
