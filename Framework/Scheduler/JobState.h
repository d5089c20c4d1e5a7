#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "Framework/Files/OutputPolicy.h"
#include "Framework/Memory/MemoryBudget.h"
#include "Framework/Plan/Plan.h"
#include "Framework/Scheduler/Backlog.h"
#include "Framework/Scheduler/RollingOutput.h"
#include "Framework/Support/EventSelection.h"
#include "Framework/Support/HostLimits.h"
#include "Framework/Tasks.h"
#include "Framework/WorkQueue.h"

namespace penstock::detail {

// What all parts of a running job share. It is the `whole` of any JobInfo that a Setup hands out.
struct JobState final : JobInfo {
  JobState(Plan checkedPlan, TaskPlace ownPlace, std::function<void(std::string_view)> logLine);
  JobState(const JobState&) = delete;
  JobState& operator=(const JobState&) = delete;

  std::string hardware() const override;
  std::string resolved() const override;
  std::string identity() const override;
  std::string method() const override;
  std::string methodOf(const Port& product) const override;
  std::vector<SkippedEvent> skippedEarlier() const override {
    return shard == 0 ? plan.sourceComponent().skippedEarlier() : std::vector<SkippedEvent>{};
  }
  void log(std::string_view message) const override;
  std::shared_ptr<void> reserveMemory(std::size_t bytes, std::string_view purpose) const override {
    return memory->reserve(bytes, purpose);
  }
  // The node's own, or what stands in for it.
  Sink& sinkAt(std::uint32_t node) const { return rolling[node] ? *rolling[node] : plan.sinkAt(node); }
  DeviceChoice choiceOfDevices(bool onDevice) const;
  // Of each device's budget. Where only WorkModules run there, the pool must not grow into it between their turns.
  std::size_t memoryKeptForWork() const;
  std::size_t unreservedMemory() const override {
    return std::min(memory->isLimited() ? memory->unreserved() : SIZE_MAX, memory->host().share);
  }

  Plan plan;
  TaskPlace place;
  HostLimits limits = hostLimits();
  std::shared_ptr<OutputPolicy> outputs = std::make_shared<OutputPolicy>();
  std::atomic<bool> isStopped = false;   // by its caller, or by a fold
  std::atomic<bool> isComplete = false;  // a fold needs no more events
  mutable std::mutex turnOfWork;         // held by the WorkModule that is running
  bool isStuck = false;                  // in a module, so nothing may be destroyed

  std::unique_ptr<Backlog> backlog;                     // if the source is a stream
  std::vector<std::unique_ptr<RollingOutput>> rolling;  // by node, for those with the key `roll`

  // Set as the job starts.
  std::vector<int> deviceIndices;
  std::vector<std::string> deviceNames;
  std::shared_ptr<MemoryBudget> memory;
  std::vector<HostTable> tables;       // the constant ones
  std::vector<EventSelection> stored;  // by Plan::sinks: what earlier runs left in each

 private:
  std::function<void(std::string_view)> log_;
  mutable std::mutex logMutex_;
  mutable std::mutex identityMutex_;
  mutable std::string identityOfInput_;
  mutable std::string identityOfMethod_;
};

}  // namespace penstock::detail
