#pragma once

// A checked job as plain values: its components, where they run, and what they pass to one another.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "Framework/Agreement.h"
#include "Framework/Component.h"
#include "Framework/JobFile.h"
#include "Framework/ProductContext.h"

namespace penstock {

struct JobGraph {
  // Of the output behind Job::next.
  static constexpr std::string_view batchesSection = "outputs.(batches)";

  // Made for each event, or else a table of conditions.
  struct Product {
    std::string name;  // "label.output"
    std::string output;
    std::uint32_t node;
    const Schema* schema;  // null unless it is a collection that others can read; it lives as long as the graph
    AgreementRules agreement;
    ProductContext context{};
  };
  struct Input {
    std::string key;  // of the node's section
    std::uint32_t product;
  };
  struct Node {
    std::string label;
    std::string section;      // such as "modules.hits"
    std::string description;  // for messages: "module 'hits' (PixelHitFinder)"
    std::string type;
    ComponentRole role;
    bool hasCpuCode;
    bool hasDeviceCode;

    bool runs;
    bool onDevice;
    std::string placementNote;  // why it runs there, if that is not obvious

    std::vector<Input> inputs{};
    std::vector<std::uint32_t> outputs{};  // products
    std::vector<std::uint32_t> filters{};  // the products that must accept an event, those of its inputs included
    std::vector<std::uint32_t> tables{};   // that it reads
    std::vector<std::uint32_t> needs{};    // the nodes that make any of these

    bool isImplied = false;  // a filter that stands for an expression in a `when`; it has no section and no outputs
    bool hasExpressions = false;  // then it runs where its rows are, unless its section says otherwise
    std::string seed{};           // of its prescales, if it has that key
  };

  std::vector<Node> nodes;
  std::vector<Product> products;
  std::vector<Product> tables;
  std::vector<std::uint32_t> order;                // the nodes that run, each after those that it needs
  std::vector<std::vector<std::uint32_t>> chains;  // the nodes that are queued on a device together

  std::string deviceBackend;
  std::optional<std::string> whyNoDevice;  // known only if it matters to the job
  bool needsDevice = false;

  // From [process].
  bool isQuiet = false;
  double warmupSeconds = 0;

  std::shared_ptr<const void> ownerOfSchemas;
};

// Opens no device, and no data file but one whose source learns its outputs from it. Throws UsageError with all faults.
JobGraph checkJob(const JobFile& job);

// The job as one file that means the same from any folder: its includes and settings written out, and its paths
// absolute.
std::string writeOutJob(const JobFile& job);

// The product that an index column of this one points into. Such a column names only a collection, so it is the nearest
// of that type: among the module's own outputs, then its inputs, then further up.
std::optional<std::uint32_t> findTarget(const JobGraph& graph, std::uint32_t product, std::string_view collection);

// A line for each component, on where it runs.
std::string describePlacement(const JobGraph& graph);
// In Graphviz's DOT language.
std::string drawGraph(const JobGraph& graph);

}  // namespace penstock
