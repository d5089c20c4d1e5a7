#pragma once

// With DeviceProbe.h and BusyTime.h, this part's interface: the hooks that timelines listen to. Like a profiler, an
// observer sees every job of the process.

#include <cstdint>
#include <string>
#include <vector>

namespace penstock {

class Queue;
struct JobGraph;

inline constexpr const char* frameworkLabel = "(framework)";

// What a thread is working for.
struct Cause {
  static constexpr std::uint32_t noSlot = ~std::uint32_t{0};

  std::string module = frameworkLabel;
  std::uint64_t firstEvent = 0;
  std::uint64_t lastEvent = 0;
  std::uint32_t slot = noSlot;
  bool isTimed = false;      // not the warm-up, nor before or after the events
  bool isRecording = false;  // for a graph, so that it stands for later batches too
};

enum class Phase : std::uint8_t {
  Produce,
  Acquire,
  Consume,
  Named,  // a TimelineRange
  Chain,  // all that is queued before one callback
  Upload,
  Download,
  Record,
  Replay,
  Callback
};

// A stretch of one thread's time. A thread's spans nest.
struct Span {
  Phase phase;
  bool readsDeviceResults;
  std::string name;
  Cause cause;
  std::uint64_t start;  // as timelineNow
};

class Observer {
 public:
  virtual ~Observer() = default;

  // On the thread that runs the job; the first before any device is opened.
  virtual void beginJob(const JobGraph& /*graph*/) {}
  virtual void addQueue(std::uint32_t /*slot*/, Queue& /*queue*/) {}
  virtual void beginTimedEvents() {}
  virtual void endTimedEvents() {}

  // On the span's thread, so on many at once.
  virtual void enter(const Span& /*span*/) {}
  virtual void leave(const Span& /*span*/) {}
};

// Lets an observer listen while it lives. Make and destroy one only while no job runs.
class Listening {
 public:
  explicit Listening(Observer& observer);
  Listening(const Listening&) = delete;
  Listening& operator=(const Listening&) = delete;
  ~Listening();

 private:
  Observer* observer_;
};

enum class ThreadRole : std::uint8_t { Other, Worker, Service, Callback };

// A thread keeps the first role that it is given.
void assignThreadRole(ThreadRole role);
ThreadRole threadRole();
// Such as "worker 3".
const std::string& threadName();

Cause currentCause();
const char* phaseName(Phase phase);
// Nanoseconds on the steady clock.
std::uint64_t timelineNow();

// For the framework, which tells the observers.
namespace detail {

extern std::vector<Observer*> observers;

// Its scope is the events after the warm-up.
class TimedEvents {
 public:
  TimedEvents();
  TimedEvents(const TimedEvents&) = delete;
  TimedEvents& operator=(const TimedEvents&) = delete;
  ~TimedEvents();
};

// On this thread, whose spans nest.
void openSpan(Span span);
void closeSpan();

}  // namespace detail
}  // namespace penstock
