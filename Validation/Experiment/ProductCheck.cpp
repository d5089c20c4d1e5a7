#include "Validation/Experiment/ProductCheck.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Text.h"
#include "Validation/Compare/Presentation.h"
#include "Validation/Experiment/ProductDump.h"

namespace penstock::experiment {
namespace {

JobGraph graphOf(const Arm& baseline) {
  try {
    return checkJob(baseline.job.value());
  } catch (const UsageError& error) {
    throw UsageError(fmt::format(
        "{}\n  This program must understand the baseline's job to compare products. If only the baseline's build does, "
        "run the experiment with that build's penstock",
        error.what()));
  }
}

std::vector<std::uint32_t> chooseModules(const JobGraph& graph, const Texts& asked) {
  const auto makesCollection = [&](std::uint32_t product) { return graph.products[product].schema != nullptr; };
  std::vector<std::uint32_t> modules;
  Texts labels;
  for (const std::uint32_t index : graph.order) {
    const JobGraph::Node& node = graph.nodes[index];
    if (node.role != ComponentRole::Module || std::ranges::none_of(node.outputs, makesCollection)) continue;
    labels.push_back(node.label);
    if (asked.empty() || std::ranges::count(asked, node.label) > 0) modules.push_back(index);
  }
  for (const std::string& label : asked) {
    if (std::ranges::count(labels, label) > 0) continue;
    throw UsageError(fmt::format("products.modules: the baseline runs no module '{}' that makes a collection; {}",
                                 label, suggestion(label, labels)));
  }
  return modules;
}

}  // namespace

ProductCheck::ProductCheck(const Experiment& experiment) {
  if (!experiment.hasTwoJobs()) {
    whyNotChecked_ = "an arm is a command";
  } else if (*experiment.products.events == 0) {
    whyNotChecked_ = "products.events is 0";
  } else {
    const Arm& baseline = experiment.arms[0];
    graph_ = graphOf(baseline);
    const std::vector<std::uint32_t> modules = chooseModules(graph_, *experiment.products.modules);
    if (modules.empty()) {
      whyNotChecked_ = "no module makes a collection";
    } else {
      list_ = compare::listProducts(graph_, modules, compare::Inputs::OwnArm);
    }
  }
}

ProductCheck::Result ProductCheck::compare(const std::optional<std::array<std::filesystem::path, 2>>& dumps) const {
  const auto notChecked = [](const std::string& reason) {
    return Result{false, "not checked", fmt::format("Products: not checked: {}\n", reason)};
  };
  if (!dumps) return notChecked(whyNotChecked_);
  compare::Findings findings(list_);
  findings.referenceArm = "baseline";
  findings.candidateArm = "modified";
  DumpReader baseline(dumps->front(), list_.products);
  DumpReader modified(dumps->back(), list_.products);
  for (;; ++findings.events) {
    compare::StoredViews reference;
    compare::StoredViews candidate;
    const std::optional<std::uint64_t> event = baseline.next(reference);
    if (event != modified.next(candidate))
      return {true, "DIFFER", "Products: DIFFER: the arms did not run the same events\n"};
    if (!event) break;
    findings.add(*event, reference.views(), candidate.views());
  }
  if (std::ranges::all_of(findings.byProduct, [](const auto& found) { return found.objects == 0; }))
    return notChecked("all are empty");
  const bool differ = findings.firstFailure().has_value();
  const char* verdict = differ ? "DIFFER" : "agree";
  return {differ, verdict,
          fmt::format("Products: {}, in {} events\n{}", verdict, findings.events, compare::describeProducts(findings))};
}

}  // namespace penstock::experiment
