#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "Framework/Timeline/Observer.h"

namespace penstock::gpu {

// Remembers who queued what until its record arrives. A replayed kernel takes its events from the launch of the
// graph, and its module from the node that it was recorded as.
class Causes {
 public:
  void addLaunch(std::uint32_t correlation, const Cause& cause) {
    const std::scoped_lock lock(mutex_);
    if (!launches_.emplace(correlation, cause).second) return;
    launchOrder_.push_back(correlation);
    if (launchOrder_.size() <= mostLaunches) return;
    launches_.erase(launchOrder_.front());
    launchOrder_.pop_front();
  }

  void addNode(std::uint64_t node, const std::string& label) {
    const std::scoped_lock lock(mutex_);
    recordedNodes_[node] = label;
  }

  void removeNode(std::uint64_t node) {
    const std::scoped_lock lock(mutex_);
    recordedNodes_.erase(node);
  }

  // A graph is made executable by cloning its nodes. The clones are kept, since their records may outlive them.
  void cloneNode(std::uint64_t original, std::uint64_t clone) {
    const std::scoped_lock lock(mutex_);
    if (const std::string* label = labelOf(original)) clonedNodes_[clone] = *label;
  }

  // Empty if the launch is not known. `node` is 0 outside a graph.
  std::optional<Cause> find(std::uint32_t correlation, std::uint64_t node) const {
    const std::scoped_lock lock(mutex_);
    const auto launch = launches_.find(correlation);
    if (launch == launches_.end()) return std::nullopt;
    Cause cause = launch->second;
    if (const std::string* label = labelOf(node)) cause.module = *label;
    return cause;
  }

 private:
  // Far more than can be made between two deliveries of records.
  static constexpr std::size_t mostLaunches = std::size_t{1} << 18;

  const std::string* labelOf(std::uint64_t node) const {
    for (const auto* nodes : {&clonedNodes_, &recordedNodes_}) {
      if (const auto found = nodes->find(node); found != nodes->end()) return &found->second;
    }
    return nullptr;
  }

  mutable std::mutex mutex_;
  std::unordered_map<std::uint32_t, Cause> launches_;
  std::deque<std::uint32_t> launchOrder_;
  std::unordered_map<std::uint64_t, std::string> recordedNodes_;
  std::unordered_map<std::uint64_t, std::string> clonedNodes_;
};

}  // namespace penstock::gpu
