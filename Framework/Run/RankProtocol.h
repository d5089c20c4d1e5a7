#pragma once

// How the ranks of a job talk. Rank 0 leads: it hands out events on demand, runs some itself, and gathers the results.
// It only ever answers, so no two ranks wait for each other. A lone process is a leader with nobody to lead.

#include <exception>
#include <map>
#include <optional>

#include "Framework/Backend/Ranks.h"
#include "Framework/Support/EventSelection.h"

namespace penstock::detail {

// What a rank has to tell of its events.
struct Tally {
  std::string summary;                 // as JSON
  std::vector<std::string> sinkParts;  // by Plan::sinks
};

// Why a job ended early, in a form that can be sent.
struct RankError {
  enum class Kind : std::uint8_t { None, Failure, WrongUsage };

  // Call it in a catch block.
  static RankError current();
  void throwIfAny() const;

  Kind kind = Kind::None;
  std::string message;
};

// The position in `events` of the first one that is in no group with those before `position`.
std::uint64_t endOfGroupAt(const EventSelection& events, std::uint64_t position, const Source& source);

class Leader {
 public:
  Leader(Ranks* ranks, const Source& source);

  // Lets the others prepare their outputs, and returns when each has asked for events or has failed.
  void open(EventSelection pending, const std::vector<EventSelection>& stored, const std::string& identity);
  // Empty when there are none left. Under MPI it is at most about `wanted`.
  EventSelection take(std::uint64_t wanted);
  std::uint64_t eventsHandedOut() const { return next_; }
  // Answers what has arrived.
  void serve();
  void handOutNoMore() { isClosed_ = true; }
  const RankError& rankError() const { return rankError_; }

  // Waits until all others are done and have suspended their outputs. Their tallies, by rank.
  const std::map<unsigned, Tally>& gather();
  // Lets them end, as this rank will.
  void dismiss(RankError::Kind outcome);

 private:
  void answer(const Ranks::Message& message);
  void handOut(unsigned rank, std::uint64_t wanted);
  template <class Condition>
  void serveUntil(Condition isMet);

  Ranks* ranks_;
  const Source* source_;
  unsigned followers_;
  EventSelection pending_;
  std::uint64_t next_ = 0;
  std::vector<std::vector<EventRange>> stored_;
  std::string identity_;
  std::vector<bool> hasStarted_;  // by rank
  bool isOpening_ = false;
  std::map<unsigned, std::uint64_t> firstRequests_;  // held back, so that all ranks start together
  bool isClosed_ = false;
  RankError rankError_;  // the first that another rank reported
  std::map<unsigned, Tally> tallies_;
};

class Follower {
 public:
  explicit Follower(Ranks& ranks) : ranks_(&ranks) {}

  // Waits until rank 0's outputs are prepared, and returns what each has stored. Nothing if the job is over already.
  // Throws UsageError if rank 0 runs another job.
  std::optional<std::vector<EventSelection>> join(const std::string& identity);
  EventSelection take(std::uint64_t wanted);
  // Waits for the end of the whole job. If that failed, it throws an error with no text: rank 0 prints the cause.
  void leave(const Tally& tally, const RankError& rankError, bool isStopped);

 private:
  Ranks* ranks_;
};

}  // namespace penstock::detail
