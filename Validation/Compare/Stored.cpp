// A job against a file. The file is read by the source that a job would use, so that no plugin is needed to build this.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "Validation/Compare/Observe.h"
#include "Validation/Compare/Validate.h"

namespace penstock::compare {
namespace {

constexpr const char* referenceFlag = "--reference";

JobFile jobThatReads(const std::string& path) {
  JobFile job;
  job.set("source.type", std::string("Hdf5Source"), referenceFlag);
  job.set("source.path", path, referenceFlag);
  job.set("source.with_labels", true, referenceFlag);
  job.set("process.backend", std::string("cpu"), referenceFlag);
  job.set("process.threads", std::int64_t{1}, referenceFlag);
  job.set("process.quiet", true, referenceFlag);
  return job;
}

class ReferenceFile {
 public:
  explicit ReferenceFile(const std::string& path) : job_(jobThatReads(path)), graph_(checkJob(job_)) {
    for (const JobGraph::Product& product : graph_.products) names_.push_back(product.output);
    JobFile listing = job_;
    listing.set("process.batch", std::int64_t{1024}, referenceFlag);
    observe(listing, {}, [&](const Event& event, auto /*views*/) { unread_.emplace(event.id(), event.number()); });
    events_ = unread_.size();
  }

  const std::vector<std::string>& names() const { return names_; }
  std::uint64_t unreadEvents() const { return unread_.size(); }

  // Adds a product to those that `read` gives.
  void choose(const Product& product) {
    const auto stored = std::ranges::find(graph_.products, product.name(), &JobGraph::Product::output);
    if (!std::ranges::equal(stored->schema->columns, product.schema->columns)) {
      throw Error(fmt::format("the reference has {} with other columns than the job; `penstock inspect` lists them",
                              product.name()));
    }
    chosen_.push_back(stored->name);
  }

  // Nothing if the file has no further event with this identifier.
  std::optional<StoredViews> read(EventId id) {
    const auto found = unread_.lower_bound(id);
    if (found == unread_.end() || found->first != id) return std::nullopt;
    const std::uint64_t number = unread_.extract(found).mapped();
    const EventBatch& batch = batchWith(number);
    const std::size_t position = number - batch.numbers().front();
    StoredViews views;
    for (const std::string& name : chosen_) {
      const auto [rows, offsets] = batch.get(name);
      views.add(rows, offsets[position], offsets[position + 1]);
    }
    return views;
  }

 private:
  // Events are mostly wanted in the file's order. For any other, the reader starts again from there.
  const EventBatch& batchWith(std::uint64_t number) {
    constexpr std::int64_t eventsInBatch = 16;
    if (!batch_ || number < batch_->numbers().front() || number > batch_->numbers().back() + 4 * eventsInBatch) {
      job_.set("process.only_events", fmt::format("{}-{}", number, events_ - 1), referenceFlag);
      job_.set("process.batch", eventsInBatch, referenceFlag);
      batch_.reset();
      reader_.emplace(job_, JobOptions{.batches = chosen_});
    }
    while (!batch_ || number > batch_->numbers().back()) {
      batch_.reset();  // which frees its slot
      batch_ = reader_->next().value();
    }
    return *batch_;
  }

  JobFile job_;
  JobGraph graph_;
  std::vector<std::string> names_;  // as in the job that wrote it
  std::vector<std::string> chosen_;
  std::multimap<EventId, std::uint64_t> unread_;  // a source that cycles repeats its identifiers
  std::uint64_t events_ = 0;
  std::optional<Job> reader_;
  std::optional<EventBatch> batch_;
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
    const std::optional<StoredViews> stored = file.read(event.id());
    if (!stored) return;
    ++findings.events;
    findings.add(event.number(), stored->views(), views);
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
  addRepeatCommands(findings, job, {referenceFlag, path});
  return findings;
}

}  // namespace penstock::compare
