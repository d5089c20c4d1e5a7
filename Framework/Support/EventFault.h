#pragma once

// How a failure during a job gets its context, and which failures `on_error` applies to.

#include <cstdint>
#include <string>

#include "Framework/Error.h"

namespace penstock::detail {

// What a node says is wrong with an event, or with one of a batch.
struct EventFault : Error {
  EventFault(std::uint32_t faultyNode, const std::string& context, const std::string& reason)
      : Error(context + ": " + reason), node(faultyNode), cause(reason) {}

  std::uint32_t node;
  std::string cause;
};

// No one event's fault, so it is never skipped.
struct BudgetSpent : Error {
  using Error::Error;
};

// Call these in a catch block. They throw the same failure as an Error that starts with `context`.
[[noreturn]] void rethrowIn(const std::string& context);
// It is an EventFault unless the machine is to blame.
[[noreturn]] void rethrowAsFaultOf(std::uint32_t node, const std::string& context);

}  // namespace penstock::detail
