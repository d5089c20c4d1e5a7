// A job against a file. The file is read by the source that a job would use, so that no plugin is needed to build this.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "Framework/Slot/Slot.h"
#include "Validation/Compare/Observe.h"
#include "Validation/Compare/Validate.h"

namespace penstock::compare {
namespace {

detail::Plan planToRead(const std::string& path) {
  const std::string place = "--reference";
  JobFile job;
  job.set("source.type", std::string("Hdf5Source"), place);
  job.set("source.path", path, place);
  job.set("source.with_labels", true, place);
  job.set("process.keep", Value::List{std::string("source")}, place);
  job.set("process.backend", std::string("cpu"), place);
  return detail::makePlan(job);
}

class ReferenceFile {
 public:
  explicit ReferenceFile(const std::string& path) : plan_(planToRead(path)), slot_(plan_, noTables_, 1) {
    for (const detail::Offer& offer : plan_.products) names_.push_back(offer.port->name);
    const Source& source = plan_.sourceComponent();
    for (std::uint64_t number = 0; number < source.size(); ++number) unread_.emplace(source.id(number), number);
  }

  const std::vector<std::string>& names() const { return names_; }
  std::uint64_t unreadEvents() const { return unread_.size(); }

  // Adds a product to those that `read` gives.
  void choose(const Product& product) {
    const auto id = static_cast<std::uint32_t>(std::ranges::find(names_, product.name()) - names_.begin());
    if (!std::ranges::equal(plan_.products[id].port->type.schema->columns, product.schema->columns)) {
      throw Error(fmt::format("the reference has {} with other columns than the job; `penstock inspect` lists them",
                              product.name()));
    }
    chosen_.push_back(id);
  }

  // Valid until the next call. Nothing if the file has no further event with this identifier.
  std::optional<std::vector<AnyView>> read(EventId id) {
    const auto found = unread_.lower_bound(id);
    if (found == unread_.end() || found->first != id) return std::nullopt;
    slot_.numbers = {unread_.extract(found).mapped()};
    Event event(slot_, plan_.source, 0);
    plan_.sourceComponent().produce(event);
    std::vector<AnyView> views;
    for (const std::uint32_t product : chosen_) views.push_back(slot_.view(product, 0));
    return views;
  }

 private:
  detail::Plan plan_;
  std::vector<detail::HostTable> noTables_;
  detail::Slot slot_;
  std::vector<std::string> names_;  // by product
  std::vector<std::uint32_t> chosen_;
  std::multimap<EventId, std::uint64_t> unread_;  // a source that cycles repeats its identifiers
};

ProductList productsInCommon(const JobGraph& graph, const ReferenceFile& file) {
  std::vector<std::string> notMade = file.names();
  for (const JobGraph::Product& offer : graph.products) {
    if (graph.nodes[offer.node].runs) std::erase(notMade, offer.name);
  }
  if (notMade.size() == file.names().size()) {
    throw Error(fmt::format("nothing was compared: the job makes none of the reference's products ({})",
                            fmt::join(notMade, ", ")));
  }
  ProductList list = listProducts(graph, graph.order, Inputs::OwnArm, &file.names());
  for (const std::string& name : notMade) list.omissions.push_back({name, "the job does not make it"});
  return list;
}

}  // namespace

Findings compareWithFile(const JobFile& job, const std::string& path) {
  const JobGraph graph = checkJob(job);
  ReferenceFile file(path);
  Findings findings(productsInCommon(graph, file));
  findings.job = job.name;
  findings.mode = Mode::Stored;
  findings.referenceArm = path;
  findings.candidateArm = graph.chains.empty() ? "cpu" : graph.deviceBackend;
  for (const Product& product : findings.products) file.choose(product);

  const Observer compareEvent = [&](const Event& event, std::span<const AnyView> views) {
    const std::optional<std::vector<AnyView>> stored = file.read(event.id());
    if (!stored) return;
    ++findings.events;
    findings.add(event.number(), Rows(findings.products, *stored), Rows(findings.products, views));
  };
  const SkipObserver allowIfNotStored = [&](const SkippedEvent& event) {
    if (!file.read(event.id)) return;
    throw Error(fmt::format("the reference has this event, but '{}' failed it: {}", event.module, event.cause));
  };
  const std::uint64_t eventsRun = observe(job, findings.names(), compareEvent, allowIfNotStored).events;
  if (findings.events == 0 && eventsRun > 0) {
    throw Error(fmt::format("nothing was compared: '{}' has none of the job's {} events", path, eventsRun));
  }
  requireObjects(findings);

  const auto omitEvents = [&](std::uint64_t events, const char* whose, const char* reason) {
    if (events > 0) findings.omissions.push_back({fmt::format("{} of the {} events", events, whose), reason});
  };
  omitEvents(eventsRun - findings.events, "job's", "the reference does not have them");
  omitEvents(file.unreadEvents(), "reference's", "the job did not run them");
  addRepeatCommands(findings, job, {"--reference", path});
  return findings;
}

}  // namespace penstock::compare
