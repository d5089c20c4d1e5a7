// Chooses the CPU or the device for each module.

#include <fmt/format.h>

#include "Framework/Backend/Registry.h"
#include "Framework/Plan/Expressions.h"

namespace penstock::detail {
namespace {

std::optional<std::string> whyUnavailable(const std::string& backend) {
  const auto found = registry().backends.find(backend);
  if (found != registry().backends.end()) return found->second->whyUnavailable();
  if (PENSTOCK_WITH_CUDA) return "the CUDA back end could not be loaded";
  return "this Penstock was built without the CUDA Toolkit";
}

// The section's back end, if it names a valid one. Notes a device back end in the plan.
std::optional<std::string> backendOf(const Section& section, Plan& plan, FaultList& faults) {
  std::optional<std::string> name = textOf(section, "backend", faults);
  if (!name || name == "auto" || name == "cpu") return name;
  const Origin& origin = section.find("backend")->origin;
  if (name != "cuda" && !registry().backends.contains(*name)) {
    faults.add(origin, fmt::format("there is no back end '{}'; choose auto, cpu, or cuda for a GPU", *name));
    return std::nullopt;
  }
  if (!plan.deviceBackend.empty() && plan.deviceBackend != *name) {
    faults.add(origin, fmt::format("a job cannot use both {} and {}", plan.deviceBackend, *name));
  }
  plan.deviceBackend = *name;
  return name;
}

void checkDevicePorts(const Node& node, FaultList& faults) {
  for (const Port* port : node.component->declaredPorts()) {
    if ((port->kind == PortKind::Input || port->kind == PortKind::Output) && port->type.schema == nullptr) {
      faults.add(node.section.origin, fmt::format("{} cannot run on a device: '{}' is no collection, so it must be "
                                                  "declared as a HostInput or a HostOutput",
                                                  node.describe(), port->name));
    }
  }
}

class Placement {
 public:
  Placement(Plan& plan, FaultList& faults) : plan_(plan), faults_(faults) {}

  void run(const Section& process) {
    const std::string jobBackend = backendOf(process, plan_, faults_).value_or("auto");
    plan_.needsDevice = !plan_.deviceBackend.empty();
    using Choice = std::pair<Node*, std::optional<std::string>>;
    std::vector<Choice> modules;
    for (Node& node : plan_.nodes) {
      if (node.type == nullptr || node.type->role != Role::Module) continue;
      modules.emplace_back(&node, backendOf(node.section, plan_, faults_));
    }
    if (plan_.deviceBackend.empty()) plan_.deviceBackend = "cuda";
    for (auto& [node, ownBackend] : modules) {
      if (node->runs && expressionsOf(*node) == nullptr) {
        place(*node, ownBackend.value_or(jobBackend), ownBackend.has_value());
      }
    }
    for (const std::uint32_t index : plan_.order) {
      Node& node = plan_.nodes[index];
      if (dynamic_cast<expression::ExpressionModule*>(node.component.get()) == nullptr) continue;
      const std::optional<std::string>& ownBackend = std::ranges::find(modules, &node, &Choice::first)->second;
      if (ownBackend.value_or(jobBackend) != "cpu") placeByRows(node, ownBackend.value_or("auto") != "auto");
    }
    if (plan_.needsDevice) hasDevice();
  }

 private:
  // Asked only when it matters, since starting the driver takes time.
  bool hasDevice() {
    if (!asked_) plan_.whyNoDevice = whyUnavailable(plan_.deviceBackend);
    asked_ = true;
    return !plan_.whyNoDevice;
  }

  void place(Node& node, const std::string& backend, bool isOwnChoice) {
    const bool wantsDevice = backend != "auto" && backend != "cpu";
    if (backend == "cpu") {
      if (node.type->produce == nullptr) {
        faults_.add(node.section.origin, fmt::format("{} has no CPU implementation; it needs a GPU", node.describe()));
      }
    } else if (node.type->acquire == nullptr) {
      plan_.needsDevice |= wantsDevice && !PENSTOCK_WITH_CUDA;
      if (wantsDevice && isOwnChoice && PENSTOCK_WITH_CUDA) {
        faults_.add(node.section.find("backend")->origin,
                    fmt::format("{} has no {} implementation; leave its backend out", node.describe(), backend));
      }
      if (PENSTOCK_WITH_CUDA || hasDevice()) node.placementNote = "it has no device implementation";
    } else {
      node.onDevice = wantsDevice || hasDevice() || node.type->produce == nullptr;
    }
    if (node.onDevice) checkDevicePorts(node, faults_);
    plan_.needsDevice |= node.onDevice;
  }

  // Expressions go to their rows, which are larger than their results.
  void placeByRows(Node& node, bool wantsDevice) {
    auto& module = static_cast<expression::ExpressionModule&>(*node.component);
    const std::vector<expression::ReadProduct>& collections = module.program().collections;
    const auto isOnDevice = [&](const expression::ReadProduct& read) { return plan_.isMadeOnDevice(read.product.id); };
    const auto isAlwaysMade = [&](const expression::ReadProduct& read) {
      return plan_.isMadeForAllEventsOf(node, read.product.id);
    };
    if (collections.empty() || !(wantsDevice || std::ranges::any_of(collections, isOnDevice))) return;
    const std::shared_ptr<const expression::RowKernels> kernels = expression::rowKernelsOf(plan_.deviceBackend);
    if (!kernels) {
      node.placementNote = "the back end has no kernels for expressions";
    } else if (!std::ranges::all_of(collections, isAlwaysMade)) {
      node.placementNote = "it reads rows that a filter may hold back";
    } else {
      module.runOn(kernels);
      plan_.needsDevice = node.onDevice = true;
    }
  }

  Plan& plan_;
  FaultList& faults_;
  bool asked_ = false;
};

}  // namespace

void placeModules(Plan& plan, const Section& process, FaultList& faults) { Placement(plan, faults).run(process); }

}  // namespace penstock::detail
