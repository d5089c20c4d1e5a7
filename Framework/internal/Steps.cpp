// Turns placed modules into host steps and device chains. A device module joins the earliest chain that it can, so a
// batch makes as few trips to the device as its inputs allow.

#include <algorithm>

#include "Framework/internal/Plan.h"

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
      : plan_(plan), level_(plan.nodes.size()), hostStep_(plan.nodes.size()), isUploaded_(plan.products.size()) {}

  void run() {
    hostStep_[plan_.source] = addStep(Step::Kind::Produce, plan_.source);
    for (const std::uint32_t node : plan_.order) {
      const Role role = plan_.nodes[node].type->role;
      if (role == Role::Module) addModule(node);
      if (role == Role::Sink) addSink(node);
      for (const Port* port : plan_.nodes[node].component->declaredPorts()) {
        if (isOutput(*port) && !plan_.isMadeOnDevice(port->id)) plan_.nodes[node].hostOutputs.push_back(port->id);
      }
    }
    for (Chain& chain : plan_.chains) addUploads(chain);
    for (const std::uint32_t product : plan_.kept) {
      if (*plan_.process->transfer) bringToHost(product);
    }
    const std::uint32_t last = addStep(Step::Kind::Sinks, 0);
    for (std::uint32_t step = 0; step < last; ++step) {
      if (plan_.steps[step].successors.empty()) link(step, last);
    }
  }

 private:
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
    addOnce(plan_.chains[level_[maker]].downloads, product);
    return chainSteps_[level_[maker]];
  }

  bool staysOnDevice(const Node& reader, const Port& input) const {
    return reader.onDevice && input.kind == PortKind::Input && plan_.isMadeOnDevice(input.id);
  }

  void addModule(std::uint32_t index) {
    const Node& node = plan_.nodes[index];
    for (const Port* port : node.component->declaredPorts()) {
      if (!isInput(*port)) continue;
      const std::uint32_t maker = plan_.products[port->id].node;
      const bool waitsForCallback = plan_.nodes[maker].onDevice && !staysOnDevice(node, *port);
      level_[index] = std::max(level_[index], level_[maker] + (waitsForCallback ? 1 : 0));
    }
    const std::uint32_t step = node.onDevice ? joinChain(index) : addStep(Step::Kind::Produce, index);
    link(0, step);
    for (const Port* port : node.component->declaredPorts()) {
      if (isInput(*port) && !staysOnDevice(node, *port)) link(bringToHost(port->id), step);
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
    const std::uint32_t chain = level_[node];
    if (chain == plan_.chains.size()) {
      plan_.chains.emplace_back();
      chainSteps_.push_back(addStep(Step::Kind::Chain, chain));
      if (chain > 0) link(chainSteps_[chain - 1], chainSteps_[chain]);
    }
    plan_.chains[chain].nodes.push_back(node);
    return chainSteps_[chain];
  }

  void addUploads(Chain& chain) {
    for (const std::uint32_t node : chain.nodes) {
      for (const Port* port : plan_.nodes[node].component->declaredPorts()) {
        if (port->kind != PortKind::Input || plan_.isMadeOnDevice(port->id) || isUploaded_[port->id]) continue;
        isUploaded_[port->id] = true;
        chain.uploads.push_back(port->id);
      }
    }
  }

  void addSink(std::uint32_t node) {
    plan_.sinks.push_back(node);
    for (const Port* port : plan_.nodes[node].component->declaredPorts()) {
      if (isInput(*port)) bringToHost(port->id);
      if (port->kind != PortKind::AnyInputs) continue;
      for (const auto& product : static_cast<const AnyInputs*>(port)->products) bringToHost(product.id);
    }
  }

  Plan& plan_;
  std::vector<std::uint32_t> level_;  // by node: the chains that must have finished before it can start
  std::vector<std::uint32_t> hostStep_;
  std::vector<std::uint32_t> chainSteps_;
  std::vector<bool> isUploaded_;
};

}  // namespace

void planSteps(Plan& plan) { StepPlanner(plan).run(); }

}  // namespace penstock::detail
