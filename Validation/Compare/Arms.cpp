// Two arms in one job: each module that is compared gets a twin, and one sink sees the products of both.

#include <map>

#include "Framework/Text.h"
#include "Validation/Compare/Observe.h"
#include "Validation/Compare/Validate.h"

namespace penstock::compare {
namespace {

using Node = JobGraph::Node;

bool isModule(const Node& node) { return node.role == ComponentRole::Module && !node.isImplied; }

// So that `--backend cpu` and a job without device modules are refused, and not found to agree with themselves.
void requireDeviceModule(const JobGraph& graph) {
  requireDevice(graph);
  if (std::ranges::any_of(graph.nodes,
                          [](const Node& node) { return node.onDevice && node.hasCpuCode && isModule(node); }))
    return;
  throw Error(
      "nothing was compared: no module of the job runs on a device and also has a CPU implementation. "
      "`penstock check` says where each runs");
}

void checkVariants(const JobFile& job, const JobGraph& graph, const Variants& variants) {
  std::vector<std::string> labels;
  const Node* chosen = nullptr;
  for (const Node& node : graph.nodes) {
    if (isModule(node)) labels.push_back(node.label);
    if (isModule(node) && node.label == variants.module) chosen = &node;
  }
  if (chosen == nullptr) {
    throw UsageError("--variants: no module has the label '" + variants.module + "'; " +
                     suggestion(variants.module, labels));
  }
  for (const std::string& variant : {variants.reference, variants.candidate}) {
    JobFile varied = job;
    varied.set(chosen->section + ".variant", variant, "--variants");
    checkJob(varied);
  }
  if (!chosen->runs) throw Error("nothing was compared: no output reads " + chosen->description);
  if (!chosen->hasDeviceCode) return;
  requireDevice(graph);
  if (!chosen->onDevice) throw Error("nothing was compared: " + chosen->description + " runs no kernels on the CPU");
}

class TwinJob {
 public:
  TwinJob(JobFile job, const JobGraph& graph, Mode mode, const std::optional<Variants>& variants)
      : job_(std::move(job)), graph_(graph), mode_(mode), variants_(variants) {
    for (const std::uint32_t index : graph.order) {
      const Node& node = graph.nodes[index];
      if (!isModule(node)) continue;
      const auto hasTwin = [&](std::uint32_t needed) { return twins_.contains(graph.nodes[needed].label); };
      if (differs(node) || (mode == Mode::Chain && std::ranges::any_of(node.needs, hasTwin))) {
        addTwin(node);
        modules_.push_back(index);
      } else {
        omissions_.push_back({node.label, whyShared(node)});
      }
    }
  }

  const JobFile& job() const { return job_; }
  const std::vector<std::uint32_t>& modules() const { return modules_; }
  const std::vector<Omission>& omissions() const { return omissions_; }
  const std::string& twinOf(const std::string& label) const { return twins_.at(label); }

 private:
  bool differs(const Node& node) const {
    return variants_ ? node.label == variants_->module : node.onDevice && node.hasCpuCode;
  }

  std::string whyShared(const Node& node) const {
    if (variants_) return "it is the same in both arms";
    if (node.onDevice) return "it has no CPU implementation";
    return !node.hasDeviceCode ? "it has no device implementation" : "the job keeps it on the CPU";
  }

  std::string unusedLabel(std::string label) const {
    do {
      label += " (candidate)";
    } while (job_.find("modules." + label) != nullptr || job_.find("conditions." + label) != nullptr);
    return label;
  }

  void addTwin(const Node& node) {
    const JobFile::Section original = *job_.find(node.section);
    const std::string twin = "modules." + twins_.emplace(node.label, unusedLabel(node.label)).first->second;
    job_.sections.push_back({twin, original.origin, original.settings});
    const auto set = [&](const std::string& section, const std::string& key, const std::string& text) {
      job_.section(section, {}).set({key, text, original.origin, std::nullopt});
    };
    for (const JobGraph::Input& input : node.inputs) {
      const std::string& maker = graph_.nodes[graph_.products[input.product].node].label;
      if (mode_ != Mode::Chain || !twins_.contains(maker)) continue;
      // Inputs may share a key, so a bare label has to stay bare.
      const JobFile::Setting* setting = original.find(input.key);
      const auto* given = setting != nullptr ? setting->value.as<std::string>() : nullptr;
      set(twin, input.key,
          twinOf(maker) +
              (given != nullptr && given->find('.') != std::string::npos ? given->substr(maker.size()) : ""));
    }
    keepPrescales(node, job_.section(twin, {}));
    if (node.hasExpressions && node.onDevice) set(twin, "backend", graph_.deviceBackend);
    if (differs(node) && variants_) {
      set(node.section, "variant", variants_->reference);
      set(twin, "variant", variants_->candidate);
    } else if (differs(node)) {
      set(node.section, "backend", "cpu");
    }
  }

  // Under its own label, a twin's prescales would keep other events.
  void keepPrescales(const Node& node, JobFile::Section& twin) const {
    if (!node.seed.empty()) twin.set({"seed", node.seed, twin.origin, std::nullopt});
    Value::List filters;
    for (const std::uint32_t filter : node.filters) filters.emplace_back(graph_.products[filter].name);
    if (twin.find("when") != nullptr) twin.set({"when", filters, twin.origin, std::nullopt});
  }

  JobFile job_;
  const JobGraph& graph_;
  Mode mode_;
  const std::optional<Variants>& variants_;
  std::map<std::string, std::string> twins_;  // by label
  std::vector<std::uint32_t> modules_;
  std::vector<Omission> omissions_;
};

}  // namespace

Findings compareArms(const JobFile& job, Mode mode, const std::optional<Variants>& variants) {
  const JobGraph graph = checkJob(job);
  if (variants) {
    checkVariants(job, graph, *variants);
  } else {
    requireDeviceModule(graph);
  }
  const TwinJob twins(job, graph, mode, variants);
  Findings findings(listProducts(graph, twins.modules(), mode == Mode::Chain ? Inputs::OwnArm : Inputs::Reference));
  findings.omissions.insert(findings.omissions.begin(), twins.omissions().begin(), twins.omissions().end());
  findings.job = job.name;
  findings.mode = mode;
  findings.referenceArm = variants ? "variant " + variants->reference : "cpu";
  findings.candidateArm = variants ? "variant " + variants->candidate : graph.deviceBackend;

  const std::vector<Product>& products = findings.products;
  std::vector<std::string> names = findings.names();
  for (const Product& product : products) names.push_back(twins.twinOf(product.module) + "." + product.output);
  const Observer compareEvent = [&](const Event& event, std::span<const AnyView> views) {
    findings.add(event.number(), views.first(products.size()), views.last(products.size()));
  };
  findings.events = observe(twins.job(), names, compareEvent).events;
  requireObjects(findings);
  std::vector<std::string> flags;
  if (mode == Mode::Module) flags = {"--mode", "module"};
  if (variants)
    flags.insert(flags.end(), {"--variants", variants->module + "=" + variants->reference + "," + variants->candidate});
  addRepeatCommands(findings, job, flags);
  return findings;
}

}  // namespace penstock::compare
