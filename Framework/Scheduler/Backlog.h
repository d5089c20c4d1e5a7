#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "Framework/Files/PieceSeries.h"
#include "Framework/Slot/Slot.h"
#include "Framework/Streaming.h"

namespace penstock::detail {

// A stream's events, from their arrival until the outputs have seen them. The source may run only a little ahead of
// the slots, so a slow job holds it back. Any thread may call it.
class Backlog final : public Inlet {
 public:
  struct Settings {
    EventRange numbers;
    unsigned batch;
    Clock::duration longestWait;
    std::function<void()> onDue;  // from a thread of its own, once events that were asked for too early are due
  };

  Backlog(const Node& source, const std::atomic<bool>& isStopped);
  Backlog(const Backlog&) = delete;
  Backlog& operator=(const Backlog&) = delete;
  ~Backlog() { shutDown(); }

  // Of all events that some output holds. Those before `firstLacking` are in every output.
  void resumeAfter(std::vector<Stretch> stored, std::uint64_t firstLacking);
  void open(Settings settings);
  // The source is to end. What it has added is still dealt.
  void close();
  // The same, and waits for its threads.
  void shutDown();
  // After that: whether the source was made to end before its input did, and what it threw.
  bool wasCutShort() const { return wasCutShort_ || (!hasEnded_ && isStopped_); }
  const std::optional<Error>& failure() const { return failure_; }
  // Differs from that of any other run.
  const std::string& nameOfThisRun() const { return originOfThisRun_; }

  // The end of the events from `first` on that make a batch now; `first` itself after the last. Nothing if it is too
  // early to say.
  std::optional<std::uint64_t> endOfBatch(std::uint64_t first);
  // Returns when the first of them arrived.
  Clock::time_point markDealt(EventRange dealt);
  const Arrival& arrivalOf(std::uint64_t number) const;
  void release(std::span<const std::uint64_t> numbers);

  bool add(Arrival arrival) override;
  bool isOpen() const override { return !isClosed_ && !isStopped_; }
  std::optional<std::string> owedOrigin() const override;
  bool awaitsAgain(const std::string& startOfOrigin) const override;

 private:
  struct Entry {
    Arrival arrival;
    Clock::time_point arrivedAt;
  };

  bool isStoredAlready(const std::string& origin);
  [[noreturn]] void refuseToLoseOwed() const;
  bool isDue(std::uint64_t first) const;
  std::uint64_t mostAhead() const;
  void runSource();
  void announceDueEvents();

  const Node& node_;
  const std::atomic<bool>& isStopped_;
  std::string originOfThisRun_;
  Settings settings_{};
  std::atomic<bool> isClosed_ = false;

  mutable std::mutex mutex_;
  std::condition_variable hasRoom_;
  std::condition_variable mayBeDue_;
  std::map<std::uint64_t, Entry> entries_;
  std::uint64_t added_ = 0;  // these two are the numbers after the last such event
  std::uint64_t dealt_ = 0;
  bool isAwaited_ = false;
  bool hasEnded_ = false;
  bool isShutDown_ = false;
  bool wasCutShort_ = false;
  std::optional<Error> failure_;
  std::map<std::string, std::uint64_t> toDrop_;  // by origin
  std::deque<Stretch> owed_;

  std::thread reader_;
  std::thread announcer_;
};

}  // namespace penstock::detail
