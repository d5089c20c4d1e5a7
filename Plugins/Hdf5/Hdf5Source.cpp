#include <fmt/format.h>

#include <algorithm>

#include "Framework/Module.h"
#include "Plugins/Hdf5/File/Reader.h"

namespace penstock::hdf5 {
namespace {

std::string withoutLabel(const Layout::List& list) { return list.product.name.substr(list.product.name.find('.') + 1); }

class Hdf5Source : public Source {
 public:
  void declareOutputs() override {
    file_.emplace(*path_);
    for (const Layout::List& list : table().lists) {
      const bool needsLabel = *withLabels_ || std::ranges::count(table().lists, withoutLabel(list), withoutLabel) > 1;
      outputs_.emplace_back(this, needsLabel ? list.product.name : withoutLabel(list), *list.product.schema);
    }
  }

  // The slots read at many places at once, and each needs a page of every dataset.
  void prepare(Setup& setup) override {
    constexpr std::size_t mostPages = 32;
    std::vector<std::size_t> datasets{table().run, table().event};
    for (std::size_t product = 0; product < outputs_.size(); ++product) {
      const Layout::List& list = table().lists[product];
      datasets.push_back(list.offsets);
      for (std::size_t index = 0; outputs_[product].isRead && index < list.columns(); ++index) {
        datasets.push_back(list.column(index));
      }
    }
    std::size_t bytes = 1;
    for (const std::size_t dataset : datasets) bytes += file_->dataset(dataset).pageBytes();
    const std::size_t pages = std::clamp<std::size_t>(setup.job().unreservedMemory() / 4 / bytes, 1, mostPages);
    memory_ = setup.job().reserveMemory(pages * bytes, "the chunks that it reads");
    for (const std::size_t dataset : datasets) file_->dataset(dataset).keepPages(pages);
  }

  bool blocks() const override { return true; }
  std::uint64_t size() const override { return file_->size(table()); }
  EventId id(std::uint64_t number) const override { return file_->id(table(), number); }

  std::vector<SkippedEvent> skippedEarlier() const override {
    std::vector<SkippedEvent> events;
    for (const Layout::Table* listed : {&file_->layout().skippedEarlier, &file_->layout().skipped}) {
      for (std::uint64_t position = 0; position < file_->size(*listed); ++position) {
        events.push_back(file_->skipped(*listed, position));
      }
    }
    return events;
  }

  void produce(Event& event) const override {
    const std::vector<Layout::Link>& links = file_->layout().links;
    for (std::size_t product = 0; product < outputs_.size(); ++product) {
      if (!outputs_[product].isRead) continue;
      const Layout::List& list = table().lists[product];
      const Rows rows = file_->rowsOf(list, event.number());
      const AnyBuffer buffer = event.create(outputs_[product], rows.count);
      for (std::size_t index = 0; index < list.columns(); ++index) {
        file_->dataset(list.column(index)).read(rows, buffer.column(index).data());
      }
      for (std::size_t link = 0; link < links.size(); ++link) {
        if (links[link].product == product) checkIndices(event, link, buffer.column(links[link].column));
      }
    }
  }

 private:
  const Layout::Table& table() const { return file_->layout().kept; }

  void checkIndices(const Event& event, std::size_t link, std::span<const std::byte> values) const {
    const Indices written = file_->description().totals.links[link];
    if (written == Indices::Stray) return;
    const Layout& layout = file_->layout();
    const auto stray = layout.links[link].findStray(
        values, [&](std::size_t target) { return file_->rowsOf(table().lists[target], event.number()).count; });
    if (!stray) return;
    const auto& [path, column] = layout.datasets[layout.datasetOf(layout.links[link])];
    if (written == Indices::InRange) {
      file_->fail(fmt::format("/{} has {}, which is no row of this event's {}", path, *stray, column.target));
    }
    // Such a file does not say whether it holds the very product that the column points into.
    event.warn(
        fmt::format("/{} names rows that the stored {} lack: either it points into a product that was not "
                    "stored, or the file is damaged",
                    path, column.target));
  }

  Parameter<std::filesystem::path> path_{this, "path", required, "A file of Hdf5Output or `penstock merge`"};
  Parameter<bool> withLabels_{this, "with_labels", false,
                              "Offer each product as source.LABEL.OUTPUT, even where source.OUTPUT would be unique"};

  std::optional<Reader> file_;
  std::deque<AnyOutput> outputs_;
  std::shared_ptr<void> memory_;
};
PENSTOCK_REGISTER(Hdf5Source, "The events of an HDF5 file, with the collections that were stored in it");

}  // namespace
}  // namespace penstock::hdf5
