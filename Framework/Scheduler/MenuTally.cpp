#include "Framework/Scheduler/MenuTally.h"

#include <algorithm>
#include <bit>

namespace penstock::detail {

MenuTally::MenuTally(const Plan& plan, std::uint32_t node, std::size_t slots)
    : plan_(plan),
      node_(node),
      menu_(static_cast<const expression::Menu&>(*plan.nodes[node].component)),
      counts_{plan.nodes[node].label},
      pending_(menu_.paths().size()) {
  for (const expression::CompiledFormula& path : menu_.program().formulas)
    costOfPath_.push_back(findCost(path.products, slots));
  for (const AnyOutput& path : menu_.paths()) {
    counts_.paths.push_back({.name = path.name, .overlaps = std::vector<std::uint64_t>(counts_.paths.size())});
  }
}

std::uint32_t MenuTally::findCost(const std::set<std::uint32_t>& products, std::size_t slots) {
  std::vector<std::uint32_t> waiting;
  for (const std::uint32_t product : products) waiting.push_back(plan_.products[product].node);
  for (const std::uint32_t filter : plan_.nodes[node_].filters) waiting.push_back(plan_.products[filter].node);
  std::set<std::uint32_t> needed{node_};
  while (!waiting.empty()) {
    const std::uint32_t index = waiting.back();
    waiting.pop_back();
    const Node& node = plan_.nodes[index];
    if (node.type->role != Role::Module || !needed.insert(index).second) continue;
    waiting.insert(waiting.end(), node.needs.begin(), node.needs.end());
  }
  Cost cost{{needed.begin(), needed.end()}, {}, std::vector<Clock::duration>(slots)};
  for (std::uint32_t chain = 0; chain < plan_.chains.size(); ++chain) {
    const auto isNeeded = [&](std::uint32_t node) { return needed.contains(node); };
    if (std::ranges::any_of(plan_.chains[chain].nodes, isNeeded)) cost.chains.push_back(chain);
  }
  const auto place = static_cast<std::uint32_t>(std::ranges::find(costs_, cost.nodes, &Cost::nodes) - costs_.begin());
  if (place == costs_.size()) costs_.push_back(std::move(cost));
  return place;
}

void MenuTally::count(Slot& slot) {
  const std::scoped_lock lock(mutex_);
  for (std::uint32_t position = 0; position < slot.size(); ++position) {
    const void* decisions = slot.cell(menu_.decisionsProduct(), position).value;
    if (decisions != nullptr) countDecisions(readProduct<Decision>(decisions).accept);
  }
  const double events = slot.size();
  counts_.events += slot.size();
  ++batches_;
  eventsSquared_ += events * events;
  for (Cost& cost : costs_) {
    Clock::duration total{};
    for (const std::uint32_t node : cost.nodes) total += slot.nodeTimes[node];
    for (const std::uint32_t chain : cost.chains) total += slot.chainTimes[chain];
    const double time =
        std::chrono::duration<double>(total - std::exchange(cost.countedOfSlot[slot.number], total)).count();
    cost.time += time;
    cost.timeSquared += time * time;
    cost.timeByEvents += time * events;
  }
}

void MenuTally::countDecisions(const std::uint8_t* accepts) {
  ++counts_.seen;
  const std::span bits(pending_);
  const unsigned shift = pendingEvents_;
  for (std::size_t path = 0; path < bits.size(); ++path) bits[path] |= std::uint64_t{accepts[path]} << shift;
  if (++pendingEvents_ < 64) return;
  addPendingTo(counts_);
  std::ranges::fill(pending_, 0);
  pendingEvents_ = 0;
}

void MenuTally::addPendingTo(Summary::Menu& menu) const {
  std::uint64_t once = 0;
  std::uint64_t twice = 0;
  for (const std::uint64_t bits : pending_) {
    twice |= once & bits;
    once |= bits;
  }
  menu.accepted += std::popcount(once);
  for (std::size_t index = 0; index < pending_.size(); ++index) {
    const std::uint64_t bits = pending_[index];
    if (bits == 0) continue;
    Summary::Path& path = menu.paths[index];
    path.accepted += std::popcount(bits);
    path.unique += std::popcount(bits & ~twice);
    for (std::size_t earlier = 0; earlier < index; ++earlier)
      path.overlaps[earlier] += std::popcount(bits & pending_[earlier]);
  }
}

// From how far each batch's time lies from its events' share of the total. One batch cannot tell, so all of it is in
// doubt.
double MenuTally::varianceOfTime(const Cost& cost) const {
  if (batches_ < 2) return cost.timeSquared;
  const double mean = cost.time / static_cast<double>(counts_.events);
  const double scatter = cost.timeSquared - 2 * mean * cost.timeByEvents + mean * mean * eventsSquared_;
  return std::max(scatter, 0.0) * batches_ / (batches_ - 1);
}

Summary::Menu MenuTally::result() const {
  const std::scoped_lock lock(mutex_);
  Summary::Menu menu = counts_;
  addPendingTo(menu);
  for (std::size_t path = 0; path < menu.paths.size(); ++path) {
    const Cost& cost = costs_[costOfPath_[path]];
    menu.paths[path].seconds = cost.time;
    menu.paths[path].secondsVariance = varianceOfTime(cost);
  }
  return menu;
}

}  // namespace penstock::detail
