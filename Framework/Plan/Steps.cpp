// Turns placed modules into host steps and device chains. A device module joins the earliest chain that it can, so a
// batch makes as few trips to the device as its inputs and filters allow.

#include <algorithm>

#include "Framework/Expression/Menu.h"
#include "Framework/Plan/Plan.h"

namespace penstock::detail {
namespace {

bool addOnce(std::vector<std::uint32_t>& list, std::uint32_t item) {
  if (std::ranges::count(list, item) > 0) return false;
  list.push_back(item);
  return true;
}

class StepPlanner {
 public:
  explicit StepPlanner(Plan& plan)
      : plan_(plan), level_(plan.nodes.size()), chainOf_(plan.nodes.size()), hostStep_(plan.nodes.size()) {}

  void run() {
    std::vector<std::uint32_t> modules;
    for (const std::uint32_t node : plan_.order) {
      const Role role = plan_.nodes[node].type->role;
      if (role == Role::Module) modules.push_back(node);
      if (role == Role::Sink) plan_.sinks.push_back(node);
      listFilters(plan_.nodes[node]);
    }
    for (const std::uint32_t node : modules) findLevel(node);
    // This order puts each step after all that it needs, and the modules of a chain next to each other.
    std::ranges::stable_sort(modules, {}, [this](std::uint32_t index) {
      const Node& node = plan_.nodes[index];
      const auto filters = node.onDevice ? node.filters : std::vector<std::uint32_t>{};
      return std::tuple(level_[index], node.onDevice, filters.size(), filters);
    });
    hostStep_[plan_.source] = addStep(Step::Kind::Produce, plan_.source);
    for (const std::uint32_t node : modules) addModule(node);
    for (const std::uint32_t node : plan_.sinks) addSink(node);
    for (const std::uint32_t filter : plan_.filters) bringToHost(filter);
    for (const std::uint32_t product : plan_.kept) {
      if (*plan_.process->transfer) bringToHost(product);
    }
    const std::uint32_t last = addStep(Step::Kind::Gate, 0);
    for (std::uint32_t step = 0; step < last; ++step) {
      if (plan_.steps[step].successors.empty()) link(step, last);
    }
  }

 private:
  void listFilters(const Node& node) {
    std::vector<std::uint32_t> products = node.filters;
    for (const Port* port : node.component->declaredPorts()) {
      if (isInput(*port) && plan_.products[port->id].isDecision) products.push_back(port->id);
    }
    for (const std::uint32_t product : products) {
      const Component* maker = plan_.nodes[plan_.products[product].node].component.get();
      if (dynamic_cast<const expression::Menu*>(maker) == nullptr) addOnce(plan_.filters, product);
    }
  }

  std::uint32_t addStep(Step::Kind kind, std::uint32_t index) {
    plan_.steps.push_back({kind, index, 0, {}});
    return static_cast<std::uint32_t>(plan_.steps.size() - 1);
  }

  void link(std::uint32_t before, std::uint32_t after) {
    if (addOnce(plan_.steps[before].successors, after)) ++plan_.steps[after].prerequisites;
  }

  // Returns the step after which the host can read the product.
  std::uint32_t bringToHost(std::uint32_t product) {
    const std::uint32_t maker = plan_.products[product].node;
    if (!plan_.isMadeOnDevice(product)) return hostStep_[maker];
    addOnce(plan_.chains[chainOf_[maker]].downloads, product);
    return chainSteps_[chainOf_[maker]];
  }

  // It is the host that gives a decision to the events that its filter did not see.
  bool staysOnDevice(const Node& reader, const Port& input) const {
    return reader.onDevice && input.kind == PortKind::Input && plan_.isMadeOnDevice(input.id) &&
           plan_.isMadeForAllEventsOf(reader, input.id);
  }

  // Its level is that of its latest input, and one more if that input has to come back from the device first.
  void findLevel(std::uint32_t index) {
    const Node& node = plan_.nodes[index];
    const auto waitFor = [&](std::uint32_t product, bool onHost) {
      const std::uint32_t maker = plan_.products[product].node;
      level_[index] = std::max(level_[index], level_[maker] + (onHost && plan_.nodes[maker].onDevice ? 1 : 0));
    };
    for (const Port* port : node.component->declaredPorts()) {
      if (isInput(*port)) waitFor(port->id, !staysOnDevice(node, *port));
    }
    for (const std::uint32_t filter : node.filters) waitFor(filter, true);
  }

  void addModule(std::uint32_t index) {
    const Node& node = plan_.nodes[index];
    const std::uint32_t step = node.onDevice ? joinChain(index) : addStep(Step::Kind::Produce, index);
    link(0, step);
    for (const std::uint32_t filter : node.filters) link(bringToHost(filter), step);
    for (const Port* port : node.component->declaredPorts()) {
      if (isInput(*port) && !staysOnDevice(node, *port)) link(bringToHost(port->id), step);
      if (node.onDevice && port->kind == PortKind::Input) {
        bringToChain(port->id, chainOf_[index], staysOnDevice(node, *port));
      }
      if (node.onDevice && port->kind == PortKind::PinnedResult) bringToHost(port->id);
    }
    hostStep_[index] = step;
    const auto isHostOutput = [](const Port* port) { return port->kind == PortKind::HostOutput; };
    if (node.onDevice &&
        (node.type->complete != nullptr || std::ranges::any_of(node.component->declaredPorts(), isHostOutput))) {
      hostStep_[index] = addStep(Step::Kind::Complete, index);
      link(step, hostStep_[index]);
    }
  }

  std::uint32_t joinChain(std::uint32_t node) {
    const std::vector<std::uint32_t>& filters = plan_.nodes[node].filters;
    if (plan_.chains.empty() || level_[plan_.chains.back().nodes.front()] != level_[node] ||
        plan_.chains.back().filters != filters) {
      const auto chain = static_cast<std::uint32_t>(plan_.chains.size());
      plan_.chains.emplace_back().filters = filters;
      chainSteps_.push_back(addStep(Step::Kind::Chain, chain));
      if (chain > 0) link(chainSteps_[chain - 1], chainSteps_[chain]);
    }
    chainOf_[node] = static_cast<std::uint32_t>(plan_.chains.size() - 1);
    plan_.chains.back().nodes.push_back(node);
    return chainSteps_.back();
  }

  // From the chain that makes it, or one that has uploaded it for at least these events, or else from the host.
  void bringToChain(std::uint32_t product, std::uint32_t index, bool isFromDevice) {
    Chain& chain = plan_.chains[index];
    const auto hasIt = [&](const Chain& other) {
      if (isFromDevice) return std::ranges::count(other.nodes, plan_.products[product].node) > 0;
      return std::ranges::count(other.uploads, product) > 0 && std::ranges::includes(chain.filters, other.filters);
    };
    if (hasIt(chain) || std::ranges::count(chain.carried, product, &Chain::Carried::product) > 0) return;
    const auto earlier = std::ranges::find_if(plan_.chains, hasIt);
    if (earlier == plan_.chains.end()) {
      chain.uploads.push_back(product);
    } else {
      chain.carried.push_back(
          {product, static_cast<std::uint32_t>(earlier - plan_.chains.begin()), earlier->filters != chain.filters});
    }
  }

  void addSink(std::uint32_t node) {
    for (const std::uint32_t filter : plan_.nodes[node].filters) bringToHost(filter);
    for (const std::uint32_t product : productsReadBy(plan_.nodes[node])) {
      if (leavesRowsOnDevice(plan_.nodes[node]) && plan_.isMadeOnDevice(product)) {
        addOnce(plan_.chains[chainOf_[plan_.products[product].node]].counted, product);
      } else {
        bringToHost(product);
      }
    }
  }

  Plan& plan_;
  std::vector<std::uint32_t> level_;  // by node: the callbacks that must have come, one after another, before it starts
  std::vector<std::uint32_t> chainOf_;
  std::vector<std::uint32_t> hostStep_;
  std::vector<std::uint32_t> chainSteps_;
};

}  // namespace

void planSteps(Plan& plan) { StepPlanner(plan).run(); }

}  // namespace penstock::detail
