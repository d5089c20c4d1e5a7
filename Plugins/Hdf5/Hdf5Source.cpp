#include <fmt/format.h>

#include <algorithm>

#include "Framework/FileList.h"
#include "Framework/Module.h"
#include "Plugins/Hdf5/File/Reader.h"

namespace penstock::hdf5 {
namespace {

class Hdf5Source : public StoredSource {
 public:
  void declareOutputs() override {
    paths_ = matchFiles(*path_);
    first_ = std::make_shared<const Reader>(paths_.front());
    offer(first_->layout().products(), *withLabels_);
  }

  // The slots read at many places at once, and each needs a page of every dataset.
  void prepare(Setup& setup) override {
    constexpr std::size_t mostPages = 32;
    std::size_t bytes = 1;
    for (std::size_t number = 0; number < paths_.size(); ++number) {
      const std::shared_ptr<const Reader> file = open(number);
      events_.addFile(file->size(table()));
      for (const Layout::Table* listed : {&file->layout().skippedEarlier, &file->layout().skipped}) {
        std::ranges::move(file->skipped(*listed), std::back_inserter(skipped_));
      }
      bytes = std::max(bytes, pageBytesOf(*file));
    }
    recent_.clear();
    bytes *= std::min(paths_.size(), mostRecentFiles + 1);
    pages_ = std::clamp<std::size_t>(setup.job().unreservedMemory() / 4 / bytes, 1, mostPages);
    memory_ = setup.job().reserveMemory(pages_ * bytes, "the chunks that it reads");
    first_->keepPages(pages_);
  }

  Paths inputFiles() const override { return paths_; }
  bool blocks() const override { return true; }
  std::uint64_t size() const override { return events_.size(); }
  std::vector<SkippedEvent> skippedEarlier() const override { return skipped_; }

  EventId id(std::uint64_t number) const override {
    const auto [file, position] = events_.find(number);
    return open(file)->id(table(), position);
  }

  void produce(Event& event) const override {
    const auto [number, position] = events_.find(event.number());
    const std::shared_ptr<const Reader> file = open(number);
    const std::vector<Layout::Link>& links = file->layout().links;
    for (std::size_t product = 0; product < outputs().size(); ++product) {
      if (!outputs()[product].isRead) continue;
      const Layout::List& list = table().lists[product];
      const Rows rows = file->rowsOf(list, position);
      const AnyBuffer buffer = event.create(outputs()[product], rows.count);
      for (std::size_t index = 0; index < list.columns(); ++index) {
        file->dataset(list.column(index)).read(rows, buffer.column(index).data());
      }
      for (std::size_t link = 0; link < links.size(); ++link) {
        if (links[link].product != product) continue;
        checkIndices(event, *file, position, link, buffer.column(links[link].column));
      }
    }
  }

 private:
  static constexpr std::size_t mostRecentFiles = 3;

  // Every file has the same.
  const Layout::Table& table() const { return first_->layout().kept; }

  std::size_t pageBytesOf(const Reader& file) const {
    std::size_t bytes = file.dataset(table().run).pageBytes() + file.dataset(table().event).pageBytes();
    for (std::size_t product = 0; product < outputs().size(); ++product) {
      const Layout::List& list = table().lists[product];
      const std::size_t end = list.column(outputs()[product].isRead ? list.columns() : 0);
      for (std::size_t dataset = list.offsets; dataset < end; ++dataset) bytes += file.dataset(dataset).pageBytes();
    }
    return bytes;
  }

  // The first file stays open, since the outputs have its column lists. Of the others, only the latest few do.
  std::shared_ptr<const Reader> open(std::size_t number) const {
    if (number == 0) return first_;
    const std::scoped_lock lock(mutex_);
    for (const auto& [kept, file] : recent_) {
      if (kept == number) return file;
    }
    auto file = std::make_shared<const Reader>(paths_[number]);
    if (file->layout().describe() != first_->layout().describe()) {
      file->fail(fmt::format("its products are not those of '{}'; list only the files of one kind of job",
                             paths_.front().string()));
    }
    file->keepPages(pages_);
    if (recent_.size() == mostRecentFiles) recent_.pop_front();
    return recent_.emplace_back(number, std::move(file)).second;
  }

  void checkIndices(const Event& event, const Reader& file, std::uint64_t position, std::size_t link,
                    std::span<const std::byte> values) const {
    const Indices written = file.description().totals.links[link];
    if (written == Indices::Stray) return;
    const Layout& layout = file.layout();
    const auto stray = layout.links[link].findStray(
        values, [&](std::size_t target) { return file.rowsOf(table().lists[target], position).count; });
    if (!stray) return;
    const auto& [path, column] = layout.datasets[layout.datasetOf(layout.links[link])];
    if (written == Indices::InRange) {
      file.fail(fmt::format("/{} has {}, which is no row of this event's {}", path, *stray, column.target));
    }
    // Such a file does not say whether it holds the very product that the column points into.
    event.warn(
        fmt::format("/{} names rows that the stored {} lack: either it points into a product that was not "
                    "stored, or the file is damaged",
                    path, column.target));
  }

  Parameter<Paths> path_{this, "path", required, "Files of Hdf5Output or `penstock merge`: one, a list or a pattern"};
  Parameter<bool> withLabels_{this, "with_labels", false,
                              "Offer each product as source.LABEL.OUTPUT, even where source.OUTPUT would be unique"};

  Paths paths_;
  EventsOfFiles events_;
  std::vector<SkippedEvent> skipped_;
  std::size_t pages_ = 1;
  std::shared_ptr<const Reader> first_;
  mutable std::mutex mutex_;
  mutable std::deque<std::pair<std::size_t, std::shared_ptr<const Reader>>> recent_;
  std::shared_ptr<void> memory_;
};
PENSTOCK_REGISTER(Hdf5Source, "The events of HDF5 files, with the collections that were stored in them");

}  // namespace
}  // namespace penstock::hdf5
