#pragma once

// A checked job: its components, how they are wired, and the fixed steps that each batch goes through.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "Framework/Config/Binding.h"
#include "Framework/Config/ProcessSection.h"
#include "Framework/Job.h"
#include "Framework/JobFile.h"
#include "Framework/JobGraph.h"
#include "Framework/Module.h"

namespace penstock::detail {

struct Writer;

inline constexpr std::size_t mostColumns = 64;

enum class OnError : std::uint8_t { Stop, Skip, Cpu };

struct NamedVersion {
  Section section;
  Value valid;  // as it was written
  Interval interval;
};

// When an output closes its file and begins the next.
struct Roll {
  bool withRun = false;
  bool withBlock = false;
  std::uint64_t bytes = ~std::uint64_t{0};
};

struct Node {
  std::string label;
  Section section;
  const ComponentType* type = nullptr;  // null only while faults are being gathered
  std::shared_ptr<Component> component;
  std::shared_ptr<Writer> writer;    // while the job runs
  std::vector<std::uint32_t> needs;  // nodes whose products or tables it reads
  bool runs = false;
  bool onDevice = false;
  std::string placementNote;
  std::vector<std::uint32_t> outputs;  // the products that it must create
  std::vector<std::string> when;       // each a label or "label.output"
  std::string impliedBy;               // for a filter that no section declares: the `when` that it stands for
  std::vector<std::uint32_t> filters;  // the Decisions that must accept an event, its inputs' included; sorted
  OnError onError = OnError::Stop;
  std::vector<NamedVersion> versions;  // if it has any, its own component is never prepared
  std::optional<Roll> roll;            // likewise

  // "module 'hits' (PixelHitFinder)"
  std::string describe() const;
  // An output's label is not one that others can name.
  bool isLabelled() const { return !section.name.starts_with("outputs."); }
  // A further component of its type, wired as its own is, with the keys of that section.
  std::unique_ptr<Component> makeTwin(const Section& keys) const;
};

// A product of each event, or a table of conditions.
struct Offer {
  std::string name;  // "label.output"
  std::uint32_t node;
  const Port* port;

  // A decision that is one byte of another product, and has no cells of its own.
  struct Path {
    std::uint32_t decisions;
    std::uint32_t index;
  };
  std::optional<Path> path{};
  // Every event has a decision: one that its filter did not see is "no". So its readers are not behind that filter.
  bool isDecision = false;

  // Only its own module can read it.
  bool isPrivate() const { return port->kind == PortKind::PinnedResult || port->name.starts_with('('); }
};

struct Chain {
  // A product that an earlier chain left on the device.
  struct Carried {
    std::uint32_t product;
    std::uint32_t chain;
    bool isFiltered;  // so the rows of fewer events have to be gathered
  };

  std::vector<std::uint32_t> nodes;
  std::vector<std::uint32_t> filters;  // the same for all of them
  std::vector<Carried> carried;
  std::vector<std::uint32_t> uploads;    // products
  std::vector<std::uint32_t> downloads;  // products
  std::vector<std::uint32_t> counted;    // products of which only the offsets come to the host
};

struct Step {
  enum class Kind : std::uint8_t { Produce, Chain, Complete, Gate };

  Kind kind;
  std::uint32_t index;  // of the node or the chain
  std::uint32_t prerequisites = 0;
  std::vector<std::uint32_t> successors;
};

struct Plan {
  std::unique_ptr<ProcessSection> process = std::make_unique<ProcessSection>();
  std::vector<std::filesystem::path> jobFiles;
  Section processSection;
  std::map<std::string, GivenComponent> given;  // by section
  std::vector<Node> nodes;
  std::uint32_t source = 0;
  std::vector<std::uint32_t> order;  // the nodes that run, each after those it needs
  std::vector<std::uint32_t> kept;   // the products of process.keep

  // Port::id points into these.
  std::vector<Offer> products;
  std::vector<Offer> tables;
  std::vector<Offer> rooms;
  std::vector<Offer> failures;
  std::uint32_t slotStates = 0;
  std::vector<AgreementRules> agreements;  // by product

  std::string deviceBackend;
  std::optional<std::string> whyNoDevice;
  bool needsDevice = false;

  std::vector<Chain> chains;
  std::vector<std::uint32_t> sinks;
  std::vector<std::uint32_t> filters;  // all that some node depends on or reads, but for the paths of menus
  static constexpr std::uint32_t sourceStep = 0;
  std::vector<Step>
      steps;  // each after those it needs: the source's is the first, and the gate to the outputs the last

  const Source& sourceComponent() const { return static_cast<const Source&>(*nodes[source].component); }
  std::uint32_t gateStep() const { return static_cast<std::uint32_t>(steps.size() - 1); }
  Sink& sinkAt(std::uint32_t node) const { return static_cast<Sink&>(*nodes[node].component); }
  const Node* findLabelled(std::string_view label) const;
  bool isMadeOnDevice(std::uint32_t product) const;
  bool isUploaded(std::uint32_t product) const;
  // Whether every event that the reader sees has passed the filters of the product's maker.
  bool isMadeForAllEventsOf(const Node& reader, std::uint32_t product) const;
  bool readsTable(std::uint32_t table, bool onDevice) const;
};

// Opens no data file and no device. Throws UsageError with all faults together.
Plan makePlan(const JobFile& job, const std::vector<GivenComponent>& given = {});

// Its stages, in order.
void createNodes(Plan& plan, const JobFile& job, FaultList& faults);
void wireNodes(Plan& plan, const Section& process, FaultList& faults);
void placeModules(Plan& plan, const Section& process, FaultList& faults);
void choosePolicies(Plan& plan, const Section& process, FaultList& faults);
void planSteps(Plan& plan);

// For those outside the framework. Its schemas live as long as the plan.
JobGraph graphOf(const Plan& plan);

bool isInput(const Port& port);
bool isOutput(const Port& port);
// Whether the job file gives it a key.
bool isWired(const Port& port);
std::vector<std::uint32_t> productsReadBy(const Node& node);
bool leavesRowsOnDevice(const Node& sink);

}  // namespace penstock::detail
