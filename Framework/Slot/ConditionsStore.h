#pragma once

// The conditions that change during a job: which version an event sees, and how long each is kept.

#include <atomic>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "Framework/Memory/DeviceContext.h"

namespace penstock::detail {

// One node's tables for one interval. It is freed with the last batch that holds it.
struct Version {
  static constexpr std::size_t uncovered = ~std::size_t{0};

  Version(std::uint32_t makingNode, std::size_t ownInterval, std::size_t devices)
      : node(makingNode), interval(ownInterval), copies(devices), isReady(std::max<std::size_t>(devices, 1)) {}

  std::uint32_t node;
  std::size_t interval;
  std::mutex loading;
  std::vector<HostTable> tables;  // by id, once loaded; only its own have storage
  std::exception_ptr failure;
  std::vector<DeviceTables> copies;        // by device
  std::vector<std::atomic<bool>> isReady;  // by device, or one for a job without any
};

using HeldVersions = std::vector<std::shared_ptr<Version>>;

class ConditionsStore {
 public:
  // After prepare. Throws Error if a table that is read has neither been published nor any interval.
  ConditionsStore(const Plan& plan, const std::vector<HostTable>& constantTables, const JobInfo& job,
                  std::size_t devices);

  bool changes() const { return !series_.empty(); }

  // Events must be asked for in order, by one thread at a time. False, holding nothing, if that would keep more
  // versions than process.conditions_versions: then try again once another batch has let go of its own.
  bool tryHold(std::uint64_t event, HeldVersions& held);
  bool holdFor(const HeldVersions& held, std::uint64_t event) const;

  static bool areReady(const HeldVersions& held, std::size_t device);
  // Loads them and copies them to the device, if that is still to do. It blocks.
  void makeReady(const HeldVersions& held, DeviceContext* context) const;
  // Throws EventFault if no interval covers the event, or its version could not be loaded.
  void check(const HeldVersions& held, std::uint64_t event) const;

 private:
  struct Series {
    std::uint32_t node;
    std::vector<Interval> intervals;
    std::size_t mostInUse;
    std::map<EventId, std::size_t> byStart;
    std::map<std::size_t, std::weak_ptr<Version>> inUse;
    std::shared_ptr<Version> latest;  // for the events that are not claimed yet

    std::size_t intervalOf(EventId id) const;
  };

  std::vector<HostTable> load(const Version& version) const;

  const Plan* plan_;
  const std::vector<HostTable>* constantTables_;
  const JobInfo* job_;
  std::size_t devices_;
  std::vector<Series> series_;
};

}  // namespace penstock::detail
