#include <ROOT/RNTupleReader.hxx>

#include "Plugins/Root/Library/Calls.h"

namespace penstock::root {
namespace {

std::unique_ptr<ROOT::RNTupleReader> openWithoutThreads(const char* name, const std::string& path) {
  ROOT::RNTupleReadOptions options;
  // A fault on the thread that reads ahead would end the process.
  options.SetClusterCache(ROOT::RNTupleReadOptions::EClusterCache::kOff);
  options.SetUseImplicitMT(ROOT::RNTupleReadOptions::EImplicitMT::kOff);
  return ROOT::RNTupleReader::Open(name, path, options);
}

class RootReader : public NtupleReader {
 public:
  explicit RootReader(const std::string& path) : reader_(openWithoutThreads(eventsName, path)) {
    for (const ROOT::RClusterDescriptor& cluster : reader_->GetDescriptor().GetClusterIterable()) {
      clusters_.push_back({cluster.GetId(), cluster.GetFirstEntryIndex(), cluster.GetNEntries()});
    }
    std::ranges::sort(clusters_, {}, &Extent::firstEntry);
  }

  std::vector<std::uint64_t> eventsOfClusters() override {
    std::vector<std::uint64_t> events;
    for (const Extent& cluster : clusters_) events.push_back(cluster.entries);
    return events;
  }

  void read(std::size_t index, std::span<const StoredProduct> products, Cluster& cluster) override {
    callRoot([&] {
      const ROOT::DescriptorId_t id = clusters_.at(index).id;
      readNumbers<std::uint64_t>("number", id, std::as_writable_bytes(std::span(cluster.numbers)));
      readNumbers<std::uint64_t>("run", id, std::as_writable_bytes(std::span(cluster.runs)));
      readNumbers<std::uint64_t>("event", id, std::as_writable_bytes(std::span(cluster.events)));
      for (std::size_t product = 0; product < products.size(); ++product) {
        readList(products[product], id, cluster.lists[product]);
      }
    });
  }

 private:
  struct Extent {
    ROOT::DescriptorId_t id;
    std::uint64_t firstEntry;
    std::uint64_t entries;
  };

  template <class Number>
  void readNumbers(const std::string& field, ROOT::DescriptorId_t cluster, std::span<std::byte> bytes) {
    if (bytes.empty()) return;
    const std::size_t count = bytes.size() / sizeof(Number);
    auto view = reader_->GetView<Number>(field);
    ROOT::RFieldBase::RBulkValues values = view.CreateBulk();
    values.AdoptBuffer(bytes.data(), count);
    values.ReadBulk(ROOT::RNTupleLocalRange(cluster, 0, count));
  }

  void readList(const StoredProduct& product, ROOT::DescriptorId_t cluster, Cluster::List& list) {
    const std::string name = fieldNameOf(product);
    ROOT::RNTupleCollectionView rows = reader_->GetCollectionView(name);
    for (std::size_t event = 0; event + 1 < list.offsets.size(); ++event) {
      list.offsets[event + 1] = list.offsets[event] + rows(ROOT::RNTupleLocalIndex(cluster, event));
    }
    for (std::size_t index = 0; index < list.columns.size(); ++index) {
      const Column& column = product.schema->columns[index];
      const std::string field = name + "._0." + std::string(column.name) + (column.numbersPerRow > 1 ? "._0" : "");
      withStoredType(column, [&]<class Number>(Number) { readNumbers<Number>(field, cluster, list.columns[index]); });
    }
  }

  std::unique_ptr<ROOT::RNTupleReader> reader_;
  std::vector<Extent> clusters_;
};

}  // namespace

std::unique_ptr<NtupleReader> openNtuple(const std::string& path) {
  std::unique_ptr<NtupleReader> reader;
  callRoot([&] { reader = std::make_unique<RootReader>(path); });
  return reader;
}

std::string readRecordText(const std::string& path) {
  std::string text;
  callRoot([&] { text = openWithoutThreads(recordName, path)->GetDescriptor().GetDescription(); });
  return text;
}

}  // namespace penstock::root
