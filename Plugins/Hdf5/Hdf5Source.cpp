#include <algorithm>

#include "Framework/Module.h"
#include "Plugins/Hdf5/File/Reader.h"

namespace penstock::hdf5 {
namespace {

std::string withoutLabel(const Layout::List& list) { return list.product.name.substr(list.product.name.find('.') + 1); }

class Hdf5Source : public Source {
 public:
  void declareOutputs() override {
    file_.emplace(*path_, Reader::Access::Scattered);
    for (const Layout::List& list : table().lists) {
      const bool needsLabel = *withLabels_ || std::ranges::count(table().lists, withoutLabel(list), withoutLabel) > 1;
      outputs_.emplace_back(this, needsLabel ? list.product.name : withoutLabel(list), *list.product.schema);
    }
  }

  bool blocks() const override { return true; }
  std::uint64_t size() const override { return file_->size(table().number); }
  EventId id(std::uint64_t number) const override { return file_->id(table(), number); }

  void produce(Event& event) const override {
    for (std::size_t product = 0; product < outputs_.size(); ++product) {
      if (!outputs_[product].isRead) continue;
      const Layout::List& list = table().lists[product];
      const Reader::Rows rows = file_->rowsOf(list, event.number());
      const AnyBuffer buffer = event.create(outputs_[product], rows.count);
      for (std::size_t index = 0; index < list.columns(); ++index) {
        file_->read(list.column(index), rows, buffer.column(index).data());
      }
    }
  }

 private:
  const Layout::Table& table() const { return file_->layout().kept; }

  Parameter<std::filesystem::path> path_{this, "path", required, "A file of Hdf5Output or `penstock merge`"};
  Parameter<bool> withLabels_{this, "with_labels", false,
                              "Offer each product as source.LABEL.OUTPUT, even where source.OUTPUT would be unique"};

  std::optional<Reader> file_;
  std::deque<AnyOutput> outputs_;
};
PENSTOCK_REGISTER(Hdf5Source, "The events of an HDF5 file, with the collections that were stored in it");

}  // namespace
}  // namespace penstock::hdf5
