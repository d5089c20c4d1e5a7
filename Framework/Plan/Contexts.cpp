#include "Framework/Plan/Contexts.h"

#include <algorithm>
#include <set>

#include "Framework/StoredProducts.h"

namespace penstock::detail {
namespace {

bool holdsOnlyLinks(const Schema& schema) {
  return std::ranges::all_of(schema.columns,
                             [](const Column& column) { return !column.target.empty() && column.numbersPerRow == 1; });
}

class ContextFinder {
 public:
  ContextFinder(const Plan& plan, const JobGraph& graph)
      : graph_(graph),
        source_(plan.source),
        stored_(dynamic_cast<const StoredSource*>(plan.nodes[plan.source].component.get())) {}

  ProductContext contextOf(std::uint32_t id) {
    ProductContext context{takeShortName(id), {}, {}};
    for (const Column& column : at(id).schema->columns) {
      const Target target = column.target.empty() ? std::nullopt : targetOf(id, column);
      if (target) context.targets.emplace(column.name, at(*target).name);
    }
    if (!holdsOnlyLinks(*at(id).schema)) return context;
    for (const std::uint32_t input : inputsOf(id)) context.inputs.push_back(at(input).name);
    return context;
  }

 private:
  using Target = std::optional<std::uint32_t>;

  const JobGraph::Product& at(std::uint32_t id) const { return graph_.products[id]; }
  const JobGraph::Node& makerOf(std::uint32_t id) const { return graph_.nodes[at(id).node]; }
  bool isStored(std::uint32_t id) const { return stored_ != nullptr && at(id).node == source_; }

  bool areAlike(std::uint32_t left, std::uint32_t right) const {
    const Schema* one = at(left).schema;
    const Schema* other = at(right).schema;
    return one != nullptr && other != nullptr && one->name == other->name &&
           std::ranges::equal(one->columns, other->columns);
  }

  std::uint32_t outputOfSource(const std::string& output) const {
    return *std::ranges::find(graph_.nodes[source_].outputs, output, [&](std::uint32_t id) { return at(id).output; });
  }

  std::vector<std::uint32_t> inputsOf(std::uint32_t id) const {
    std::vector<std::uint32_t> inputs;
    for (const JobGraph::Input& input : makerOf(id).inputs) {
      if (std::ranges::count(inputs, input.product) == 0) inputs.push_back(input.product);
    }
    if (!isStored(id)) return inputs;
    for (const std::string& output : stored_->contexts().at(at(id).output).inputs) {
      inputs.push_back(outputOfSource(output));
    }
    return inputs;
  }

  Target targetOf(std::uint32_t id, const Column& column) const {
    if (isStored(id)) {
      const auto& targets = stored_->contexts().at(at(id).output).targets;
      const auto known = targets.find(std::string(column.name));
      return known != targets.end() ? Target(outputOfSource(known->second)) : std::nullopt;
    }
    const Target nearest = findTarget(graph_, id, column.target);
    if (!nearest || nearest == id) return nearest;
    const std::vector<std::uint32_t> inputs = inputsOf(id);
    const bool isGiven = std::ranges::count(inputs, *nearest) > 0;
    // A module that takes rows of this type may have copied their indices.
    std::set<Target> copied;
    for (const std::uint32_t input : inputs) {
      if (areAlike(input, id)) copied.insert(targetOf(input, column));
    }
    if (!copied.empty() && at(*nearest).node != at(id).node) {
      if (isGiven) copied.insert(nearest);
      return copied.size() == 1 ? *copied.begin() : std::nullopt;
    }
    const auto twins = std::ranges::count_if(isGiven ? inputs : makerOf(*nearest).outputs,
                                             [&](std::uint32_t other) { return areAlike(other, *nearest); });
    // A file need not hold the very product that its indices were made for.
    return twins == 1 && (isGiven || !isStored(*nearest)) ? nearest : std::nullopt;
  }

  bool isMain(std::uint32_t id) const {
    return at(id).output == makerOf(id).label || std::ranges::all_of(makerOf(id).outputs, [&](std::uint32_t other) {
             return other == id || at(other).schema == nullptr ||
                    (holdsOnlyLinks(*at(other).schema) && !holdsOnlyLinks(*at(id).schema));
           });
  }

  std::string takeShortName(std::uint32_t id) {
    std::string name = at(id).node == source_ ? at(id).output : isMain(id) ? makerOf(id).label : at(id).name;
    std::ranges::replace(name, '.', '_');
    if (takenNames_.contains(name)) name = at(id).name;
    std::ranges::replace(name, '.', '_');
    while (!takenNames_.insert(name).second) name += '_';
    return name;
  }

  const JobGraph& graph_;
  std::uint32_t source_;
  const StoredSource* stored_;
  std::set<std::string> takenNames_{"number", "run", "event"};
};

}  // namespace

void addContexts(const Plan& plan, JobGraph& graph) {
  ContextFinder finder(plan, graph);
  // A module has the first right to a name.
  for (const bool ofSource : {false, true}) {
    for (std::uint32_t id = 0; id < graph.products.size(); ++id) {
      JobGraph::Product& product = graph.products[id];
      if (product.schema != nullptr && (product.node == plan.source) == ofSource)
        product.context = finder.contextOf(id);
    }
  }
}

}  // namespace penstock::detail
