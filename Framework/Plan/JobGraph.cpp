#include "Framework/JobGraph.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Framework/Expression/Menu.h"
#include "Framework/Plan/Contexts.h"
#include "Framework/Plan/Expressions.h"

namespace penstock {
namespace detail {
namespace {

JobGraph::Node graphNodeOf(const Plan& plan, const Node& node) {
  const ComponentType& type = *node.type;
  JobGraph::Node shown{.label = node.label,
                       .section = node.section.name,
                       .description = node.describe(),
                       .type = type.name,
                       .role = type.role,
                       .hasCpuCode = type.role != Role::Module || type.produce != nullptr,
                       .hasDeviceCode = type.acquire != nullptr,
                       .runs = node.runs,
                       .onDevice = node.onDevice,
                       .placementNote = node.placementNote,
                       .filters = node.filters,
                       .needs = node.needs,
                       .isImplied = !node.impliedBy.empty(),
                       .hasExpressions = expressionsOf(node) != nullptr};
  if (const auto* decider = dynamic_cast<const expression::Decider*>(node.component.get())) {
    shown.seed = decider->seed(node.label);
  }
  for (const Port* port : node.component->declaredPorts()) {
    if (isInput(*port)) shown.inputs.push_back({port->name, port->id});
    if (isOutput(*port) && !shown.isImplied && !plan.products[port->id].isPrivate()) shown.outputs.push_back(port->id);
    if (port->kind == PortKind::Conditions) shown.tables.push_back(port->id);
    if (port->kind != PortKind::AnyInputs) continue;
    for (const auto& any : static_cast<const AnyInputs*>(port)->products) shown.inputs.push_back({port->name, any.id});
  }
  return shown;
}

}  // namespace

JobGraph graphOf(const Plan& plan) {
  JobGraph graph;
  for (const Node& node : plan.nodes) graph.nodes.push_back(graphNodeOf(plan, node));
  for (const Offer& offer : plan.products) {
    graph.products.push_back({offer.name, offer.port->name, offer.node,
                              offer.isPrivate() ? nullptr : offer.port->type.schema,
                              plan.agreements[graph.products.size()]});
  }
  for (const Offer& table : plan.tables)
    graph.tables.push_back({table.name, table.port->name, table.node, nullptr, {}});
  for (const Chain& chain : plan.chains) graph.chains.push_back(chain.nodes);
  addContexts(plan, graph);
  graph.order = plan.order;
  graph.deviceBackend = plan.deviceBackend;
  graph.whyNoDevice = plan.whyNoDevice;
  graph.needsDevice = plan.needsDevice;
  graph.isQuiet = *plan.process->quiet;
  graph.warmupSeconds = *plan.process->warmupSeconds;
  return graph;
}

}  // namespace detail

JobGraph checkJob(const JobFile& job) {
  const auto plan = std::make_shared<const detail::Plan>(detail::makePlan(job));
  JobGraph graph = graphOf(*plan);
  graph.ownerOfSchemas = plan;
  return graph;
}

std::optional<std::uint32_t> findTarget(const JobGraph& graph, std::uint32_t product, std::string_view collection) {
  const auto fits = [&](std::uint32_t id) {
    return graph.products[id].schema != nullptr && graph.products[id].schema->name == collection;
  };
  if (fits(product)) return product;
  std::vector<std::uint32_t> nodes{graph.products[product].node};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    const JobGraph::Node& node = graph.nodes[nodes[next]];
    if (const auto own = std::ranges::find_if(node.outputs, fits); own != node.outputs.end()) return *own;
    for (const JobGraph::Input& input : node.inputs) {
      if (fits(input.product)) return input.product;
    }
    for (const std::uint32_t needed : node.needs) {
      if (std::ranges::count(nodes, needed) == 0) nodes.push_back(needed);
    }
  }
  return std::nullopt;
}

std::string describePlacement(const JobGraph& graph) {
  std::vector<const JobGraph::Node*> nodes;
  for (const std::uint32_t node : graph.order) nodes.push_back(&graph.nodes[node]);
  std::size_t labelWidth = 0;
  std::size_t typeWidth = 0;
  for (const JobGraph::Node& node : graph.nodes) {
    if (!node.runs) nodes.push_back(&node);
    labelWidth = std::max(labelWidth, node.label.size());
    typeWidth = std::max(typeWidth, node.type.size());
  }
  std::vector<std::string> lines;
  for (const JobGraph::Node* node : nodes) {
    std::string where = node->onDevice ? graph.deviceBackend : "cpu";
    if (!node->placementNote.empty()) where += fmt::format(" ({})", node->placementNote);
    if (!node->runs) where = "not run (no output reads it, and process.keep does not name it)";
    lines.push_back(fmt::format("  {:{}}  {:{}}  {}", node->label, labelWidth, node->type, typeWidth, where));
  }
  if (graph.whyNoDevice) {
    lines.push_back(
        fmt::format("{}: {}", graph.needsDevice ? "The job cannot run on this machine" : "Back end auto chose the CPU",
                    *graph.whyNoDevice));
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

// DOT quotes text as TOML does.
std::string drawGraph(const JobGraph& graph) {
  std::string text = "digraph job {\n  node [shape=box];\n";
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const JobGraph::Node& node = graph.nodes[index];
    const std::string where = node.onDevice ? graph.deviceBackend : "cpu";
    const std::string label = fmt::format("{}: {} ({})", node.label, node.type, node.runs ? where : "not run");
    text += fmt::format("  n{} [label={}, style={}];\n", index, toToml(label), node.runs ? "solid" : "dashed");
    const auto addEdge = [&](const JobGraph::Product& read, const char* style) {
      text += fmt::format("  n{} -> n{} [label={}, style={}];\n", read.node, index, toToml(read.output), style);
    };
    for (const std::uint32_t filter : node.filters) addEdge(graph.products[filter], "bold");
    for (const JobGraph::Input& input : node.inputs) addEdge(graph.products[input.product], "solid");
    for (const std::uint32_t table : node.tables) addEdge(graph.tables[table], "dotted");
  }
  for (std::size_t chain = 0; chain < graph.chains.size(); ++chain) {
    text += fmt::format("  subgraph cluster_{0} {{ label=\"device chain {0}\"; n{1}; }}\n", chain,
                        fmt::join(graph.chains[chain], "; n"));
  }
  return text + "}\n";
}

}  // namespace penstock
