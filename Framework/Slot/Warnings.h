#pragma once

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "Framework/Job.h"
#include "Framework/Slot/Slot.h"

namespace penstock::detail {

// Prints each kind of warning once, and counts them all.
class WarningLog {
 public:
  void add(const Plan& plan, const PendingWarning& warning) {
    const std::scoped_lock lock(mutex_);
    Key key(warning.node, warning.message);
    if (entries_.size() >= mostKinds && !entries_.contains(key)) key.second = "(other warnings)";
    const Node& node = plan.nodes[warning.node];
    Summary::Warning& entry =
        entries_.try_emplace(key, Summary::Warning{node.label, key.second, 0, warning.event}).first->second;
    entry.firstEvent = std::min(entry.firstEvent, warning.event);
    if (++entry.count == 1) {
      printMessage(fmt::format("warning: event {}, {}: {}{}{}", warning.event, node.describe(), key.second,
                               warning.cause.empty() ? "" : ": ", warning.cause));
    }
  }

  std::vector<Summary::Warning> counted() const {
    std::vector<Summary::Warning> warnings;
    for (const auto& entry : entries_) warnings.push_back(entry.second);
    return warnings;
  }

 private:
  using Key = std::pair<std::uint32_t, std::string>;
  static constexpr std::size_t mostKinds = 100;

  std::mutex mutex_;
  std::map<Key, Summary::Warning> entries_;
};

}  // namespace penstock::detail
