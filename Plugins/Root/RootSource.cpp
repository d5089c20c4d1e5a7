#include <fmt/format.h>

#include <list>
#include <mutex>

#include "Framework/FileList.h"
#include "Plugins/Root/File/Reader.h"

namespace penstock::root {
namespace {

struct ClusterPlace {
  std::filesystem::path file;
  std::size_t index;
};

// The slots read at many places at once, and ROOT would unpack a page anew for each. So they share whole clusters.
class RecentClusters {
 public:
  RecentClusters(std::vector<bool> wanted, std::size_t most) : wanted_(std::move(wanted)), most_(most) {}

  std::shared_ptr<const Cluster> get(const ClusterPlace& place) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(recent_, &place, &Entry::first);
    if (found != recent_.end()) {
      recent_.splice(recent_.end(), recent_, found);
      return found->second;
    }
    if (recent_.size() == most_) recent_.pop_front();
    if (!reader_ || openFile_ != place.file) {
      reader_.emplace(place.file);
      openFile_ = place.file;
    }
    return recent_.emplace_back(&place, std::make_shared<const Cluster>(reader_->read(place.index, wanted_))).second;
  }

 private:
  using Entry = std::pair<const ClusterPlace*, std::shared_ptr<const Cluster>>;

  std::vector<bool> wanted_;
  std::size_t most_;
  std::mutex mutex_;
  std::filesystem::path openFile_;
  std::optional<Reader> reader_;
  std::list<Entry> recent_;
};

class RootSource : public StoredSource {
 public:
  void declareOutputs() override {
    paths_ = matchFiles(*path_);
    first_.emplace(paths_.front());
    offer(products(), *withLabels_);
  }

  void prepare(Setup& setup) override {
    constexpr std::size_t mostClusters = 8;
    std::vector<bool> wanted;
    for (const AnyOutput& output : outputs()) wanted.push_back(output.isRead);
    std::size_t bytes = 1;
    for (const std::filesystem::path& path : paths_) {
      const Reader file(path);
      file.requireProductsOf(*first_);
      const Record& record = file.record();
      for (std::size_t index = 0; index < record.clusters.size(); ++index) {
        places_.push_back({path, index});
        events_.addFile(record.clusters[index].events);
        bytes = std::max(bytes, bytesToRead(record.clusters[index]));
      }
      skipped_.insert(skipped_.end(), record.skippedEarlier.begin(), record.skippedEarlier.end());
      skipped_.insert(skipped_.end(), record.skipped.begin(), record.skipped.end());
    }
    const std::size_t clusters = std::clamp<std::size_t>(setup.job().unreservedMemory() / 4 / bytes, 1, mostClusters);
    memory_ = setup.job().reserveMemory(clusters * bytes, "the clusters that it reads");
    rows_.emplace(wanted, clusters);
    ids_.emplace(std::vector(wanted.size(), false), clusters);
  }

  Paths inputFiles() const override { return paths_; }
  bool blocks() const override { return true; }
  std::uint64_t size() const override { return events_.size(); }
  std::vector<SkippedEvent> skippedEarlier() const override { return skipped_; }

  EventId id(std::uint64_t number) const override {
    const auto [place, position] = events_.find(number);
    const std::shared_ptr<const Cluster> cluster = ids_->get(places_[place]);
    return {cluster->runs[position], cluster->events[position]};
  }

  void produce(Event& event) const override {
    const auto [place, position] = events_.find(event.number());
    const std::shared_ptr<const Cluster> cluster = rows_->get(places_[place]);
    for (std::size_t product = 0; product < outputs().size(); ++product) {
      if (!outputs()[product].isRead) continue;
      const Cluster::List& list = cluster->lists[product];
      const AnyBuffer buffer = event.create(outputs()[product], list.rowsOf(position));
      for (std::size_t index = 0; const Column& column : products()[product].schema->columns) {
        std::ranges::copy(list.columnOf(position, index, column), buffer.column(index).begin());
        if (!column.target.empty()) checkIndices(event, *cluster, position, product, index);
        ++index;
      }
    }
  }

 private:
  // Every file has the same.
  const std::vector<StoredProduct>& products() const { return first_->record().products; }

  // With the identifiers and offsets twice, since `id` keeps its own.
  std::size_t bytesToRead(const ClusterRecord& cluster) const {
    std::size_t bytes = 2 * cluster.events * (cluster.idDigests.size() + cluster.lists.size()) * sizeof(std::uint64_t);
    for (std::size_t product = 0; product < outputs().size(); ++product) {
      for (const Column& column : products()[product].schema->columns) {
        if (outputs()[product].isRead) bytes += cluster.lists[product].rows * column.rowBytes();
      }
    }
    return bytes;
  }

  // The checksums show that the writer was given these values, so they are passed on.
  void checkIndices(const Event& event, const Cluster& cluster, std::size_t position, std::size_t product,
                    std::size_t index) const {
    const auto& [name, schema, context] = products()[product];
    const Column& column = schema->columns[index];
    const auto link = context.targets.find(std::string(column.name));
    if (link == context.targets.end()) return;
    const auto target = std::ranges::find(products(), link->second, &StoredProduct::name);
    if (target == products().end()) return;
    const std::uint64_t rows = cluster.lists[target - products().begin()].rowsOf(position);
    if (findStrayIndex(cluster.lists[product].columnOf(position, index, column), rows)) {
      event.warn(fmt::format("'{}' of {} names rows that {} lacks", column.name, name, target->name));
    }
  }

  Parameter<Paths> path_{this, "path", required, "Files of RootOutput, merge or Python: one, a list or a pattern"};
  Parameter<bool> withLabels_{this, "with_labels", false,
                              "Offer each product as source.LABEL.OUTPUT, even where source.OUTPUT would be unique"};

  Paths paths_;
  std::optional<Reader> first_;
  std::vector<ClusterPlace> places_;
  EventsOfFiles events_;  // by place
  std::vector<SkippedEvent> skipped_;
  std::shared_ptr<void> memory_;
  // Apart, since the scheduler asks for identifiers and must not wait while rows are unpacked.
  mutable std::optional<RecentClusters> ids_;
  mutable std::optional<RecentClusters> rows_;
};
PENSTOCK_REGISTER(RootSource, "The events of ROOT files, with the collections that were stored in them");

}  // namespace
}  // namespace penstock::root
