#pragma once

#include <mutex>

#include "Framework/Expression/Menu.h"
#include "Framework/Slot/Slot.h"

namespace penstock::detail {

// What the paths of one menu have accepted, and the time that went into them. Any thread may call it.
class MenuTally {
 public:
  // The slots' times must be zero.
  MenuTally(const Plan& plan, std::uint32_t node, std::size_t slots);

  void count(Slot& slot);
  Summary::Menu result() const;

 private:
  // The modules and chains that some paths need, and sums over the batches of their time t and their events n.
  struct Cost {
    std::vector<std::uint32_t> nodes;
    std::vector<std::uint32_t> chains;
    std::vector<Clock::duration> countedOfSlot;
    double time = 0;
    double timeSquared = 0;
    double timeByEvents = 0;
  };

  std::uint32_t findCost(const std::set<std::uint32_t>& products, std::size_t slots);
  void countDecisions(const std::uint8_t* accepts);
  void addPendingTo(Summary::Menu& menu) const;
  double varianceOfTime(const Cost& cost) const;

  const Plan& plan_;
  std::uint32_t node_;
  const expression::Menu& menu_;
  std::vector<std::uint32_t> costOfPath_;

  mutable std::mutex mutex_;
  Summary::Menu counts_;
  // For each path, a bit for each of the latest events, so that pairs are counted 64 events at a time.
  std::vector<std::uint64_t> pending_;
  unsigned pendingEvents_ = 0;
  std::vector<Cost> costs_;
  double batches_ = 0;
  double eventsSquared_ = 0;
};

}  // namespace penstock::detail
