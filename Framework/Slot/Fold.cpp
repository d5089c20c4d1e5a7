#include "Framework/Fold.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/range/irange.hpp>

namespace penstock::detail {
namespace {

std::string leftOut(std::uint64_t number) { return fmt::format("the job left out event {}", number); }

}  // namespace

void UntypedFold::consume(const Event& event) {
  if (!enter(event.number())) return;
  try {
    addEvent(group_, event);
    ++next_;
  } catch (const Error& error) {
    fail(error.what(), false);
  }
}

void UntypedFold::skip(const SkippedEvent& event) {
  if (enter(event.number)) fail(event.cause);
}

void UntypedFold::reject(std::uint64_t number, std::string_view filter) {
  if (enter(number)) fail(fmt::format("'{}' rejected event {}", filter, number));
}

void UntypedFold::finish(Results& results) {
  leave();
  conclude(results);
}

void UntypedFold::abandon(EventRange group, const std::string& cause) {
  if (!lacksEvent_) throw Error(cause);
  throw Error(fmt::format("{}. It needs all of events {} to {}, in one process", cause, group.first, group.end - 1));
}

bool UntypedFold::enter(std::uint64_t number) {
  if (number >= group_.end) {
    leave();
    const auto endOf = [this](std::uint64_t each) { return std::min(source->groupEnd(each), source->size()); };
    const std::uint64_t end = endOf(number);
    const auto candidates = boost::irange(group_.end, number + 1);
    next_ = *std::partition_point(candidates.begin(), candidates.end(),
                                  [&](std::uint64_t each) { return endOf(each) < end; });
    group_ = {next_, end};
    hasFailed_ = false;
  }
  if (!hasFailed_ && number != next_) fail(leftOut(next_));
  return !hasFailed_;
}

void UntypedFold::leave() {
  if (!hasFailed_ && next_ < group_.end) fail(leftOut(next_));
}

void UntypedFold::fail(const std::string& cause, bool lacksEvent) {
  hasFailed_ = true;
  lacksEvent_ = lacksEvent;
  firstWanted = group_.end;
  dropState();
  abandon(group_, cause);
}

}  // namespace penstock::detail
