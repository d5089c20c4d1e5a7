#include "Framework/Run/RankProtocol.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "Framework/Encoding.h"
#include "Framework/OutputFile.h"

namespace penstock {
namespace detail {
namespace {

struct Request {
  enum class Kind : std::uint8_t { Join, Take, Leave };

  Kind kind = Kind::Join;
  std::uint64_t wanted = 0;
  Tally tally;
  RankError rankError;
  bool isStopped = false;
};

struct Reply {
  bool isOver = false;
  RankError::Kind outcome = RankError::Kind::None;
  std::vector<EventRange> events;
  std::vector<std::vector<EventRange>> stored;
  std::string identity;
};

// MPI's own waits spin.
void pauseBetweenPolls() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

}  // namespace
}  // namespace detail

PENSTOCK_MEMBERS(detail::Tally, it.summary, it.sinkParts);
PENSTOCK_MEMBERS(detail::RankError, it.kind, it.message);
PENSTOCK_MEMBERS(detail::Request, it.kind, it.wanted, it.tally, it.rankError, it.isStopped);
PENSTOCK_MEMBERS(detail::Reply, it.isOver, it.outcome, it.events, it.stored, it.identity);

namespace detail {

namespace {

Reply askLeader(Ranks& ranks, const Request& request) {
  ranks.send(0, encode(request));
  for (;; pauseBetweenPolls()) {
    if (const std::optional<Ranks::Message> message = ranks.tryReceive()) return decode<Reply>(message->bytes);
  }
}

}  // namespace

RankError RankError::current() {
  try {
    throw;
  } catch (const UsageError& error) {
    return {Kind::WrongUsage, error.what()};
  } catch (const std::exception& error) {
    return {Kind::Failure, error.what()};
  }
}

void RankError::throwIfAny() const {
  if (kind == Kind::WrongUsage) throw UsageError(message);
  if (kind == Kind::Failure) throw Error(message);
}

std::uint64_t endOfGroupAt(const EventSelection& events, std::uint64_t position, const Source& source) {
  return position == 0 ? 0 : std::max(position, events.countBelow(source.groupEnd(events[position - 1])));
}

Leader::Leader(Ranks* ranks, const Source& source)
    : ranks_(ranks),
      source_(&source),
      followers_(ranks != nullptr ? ranks->count() - 1 : 0),
      hasStarted_(followers_ + 1) {}

template <class Condition>
void Leader::serveUntil(Condition isMet) {
  for (serve(); !isMet(); serve()) pauseBetweenPolls();
}

void Leader::open(EventSelection pending, const std::vector<EventSelection>& stored, const std::string& identity) {
  pending_ = std::move(pending);
  for (const EventSelection& events : stored) stored_.push_back(events.ranges());
  identity_ = identity;
  isOpening_ = true;
  serveUntil([this] { return std::count(hasStarted_.begin(), hasStarted_.end(), true) == followers_; });
  isOpening_ = false;
  for (const auto& [rank, wanted] : firstRequests_) handOut(rank, wanted);
}

void Leader::handOut(unsigned rank, std::uint64_t wanted) {
  ranks_->send(rank, encode(Reply{false, {}, take(wanted).ranges(), {}, {}}));
}

EventSelection Leader::take(std::uint64_t wanted) {
  const std::uint64_t left = pending_.size() - next_;
  if (isClosed_ || left == 0) return {};
  // Shares shrink towards the end, so that the ranks finish together.
  const std::uint64_t fairShare = std::max<std::uint64_t>(left / 2 / (followers_ + 1), 1);
  const std::uint64_t count = followers_ == 0 ? left : std::clamp<std::uint64_t>(wanted, 1, fairShare);
  const std::uint64_t first = std::exchange(next_, endOfGroupAt(pending_, next_ + count, *source_));
  return pending_.slice(first, next_);
}

void Leader::serve() {
  // A rank that has left may not be answered until all have, but sends nothing more either.
  while (tallies_.size() < followers_) {
    const std::optional<Ranks::Message> message = ranks_->tryReceive();
    if (!message) return;
    answer(*message);
  }
}

void Leader::answer(const Ranks::Message& message) {
  auto request = decode<Request>(message.bytes);
  if (request.kind == Request::Kind::Join) {
    return ranks_->send(message.sender, encode(Reply{isClosed_, {}, {}, stored_, identity_}));
  }
  hasStarted_[message.sender] = true;
  if (request.kind == Request::Kind::Take) {
    if (!isOpening_) return handOut(message.sender, request.wanted);
    firstRequests_[message.sender] = request.wanted;
    return;
  }
  tallies_[message.sender] = std::move(request.tally);
  isClosed_ = isClosed_ || request.isStopped;
  if (request.rankError.kind == RankError::Kind::None || rankError_.kind != RankError::Kind::None) return;
  rankError_ = {request.rankError.kind, fmt::format("rank {}: {}", message.sender, request.rankError.message)};
  isClosed_ = true;
}

const std::map<unsigned, Tally>& Leader::gather() {
  serveUntil([this] { return tallies_.size() == followers_; });
  return tallies_;
}

void Leader::dismiss(RankError::Kind outcome) {
  for (unsigned rank = 1; rank <= followers_; ++rank) ranks_->send(rank, encode(Reply{true, outcome, {}, {}, {}}));
}

std::optional<std::vector<EventSelection>> Follower::join(const std::string& identity) {
  const Reply reply = askLeader(*ranks_, {});
  if (reply.isOver) return std::nullopt;
  if (identity != reply.identity) {
    throw UsageError(
        fmt::format("its job is not that of rank 0:{}  All ranks must run the same job, with the same back end",
                    firstDifferentLine(identity, "it has", reply.identity, "rank 0")));
  }
  return std::vector<EventSelection>(reply.stored.begin(), reply.stored.end());
}

EventSelection Follower::take(std::uint64_t wanted) {
  return EventSelection(askLeader(*ranks_, {Request::Kind::Take, wanted, {}, {}}).events);
}

void Follower::leave(const Tally& tally, const RankError& rankError, bool isStopped) {
  RankError{askLeader(*ranks_, {Request::Kind::Leave, 0, tally, rankError, isStopped}).outcome, ""}.throwIfAny();
}

}  // namespace detail
}  // namespace penstock
