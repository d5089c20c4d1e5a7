#pragma once

#include "Framework/BackgroundWork.h"
#include "Framework/File.h"
#include "Plugins/Root/File/Library.h"
#include "Plugins/Root/File/Record.h"

namespace penstock::root {

// Gathers events into clusters, and has a service thread compress and write each while the next one fills.
class Writer {
 public:
  static constexpr std::size_t fullClusterBytes = 16 << 20;
  // Two of ours, whose arrays grow by doubling, and ROOT's pages, plain and compressed.
  static constexpr std::size_t clustersInMemory = 6;

  // `record` has the products and the compression.
  Writer(const OutputClaim& claim, Record record, std::size_t clusterBytes);

  // For what gathers over the events.
  Record& record() { return record_; }

  // An event is added as its identifiers, then the columns of each product.
  void startEvent(std::uint64_t number, EventId id);
  template <class ColumnAt>
  void addRows(std::size_t product, std::uint64_t rows, const ColumnAt& columnAt) {
    Cluster::List& list = filling_.lists[product];
    list.offsets.push_back(list.offsets.back() + rows);
    for (std::size_t index = 0; index < list.columns.size(); ++index) {
      const std::span<const std::byte> bytes = columnAt(index);
      list.columns[index].insert(list.columns[index].end(), bytes.begin(), bytes.end());
      filledBytes_ += bytes.size();
    }
  }

  // Returns "12 events in out.root".
  std::string publish();

 private:
  template <class Call>
  void askRoot(const Call& call) const;
  void makeEmpty(Cluster& cluster) const;
  void handOver();

  const OutputClaim& claim_;
  Record record_;
  std::size_t clusterBytes_;
  std::filesystem::path scratch_;
  File folder_;
  std::unique_ptr<NtupleWriter> file_;
  Cluster filling_;
  std::size_t filledBytes_ = 0;
  std::uint64_t events_ = 0;
  Cluster full_;
  BackgroundWork work_{1, 1};  // last, so that it ends first
};

}  // namespace penstock::root
