#pragma once

#include <chrono>

#include "Framework/EventBatch.h"
#include "Plugins/Hdf5/Store/Journal.h"

namespace penstock::hdf5 {

// The events that one process adds to an output, by rising number, with a checkpoint now and then.
class Part {
 public:
  struct Settings {
    unsigned compression;
    std::chrono::duration<double> checkpointInterval;
    bool bypassesCache;
  };

  // Goes on from `journal` in the file at `path`. With no path it is new, and a scratch file until its first
  // checkpoint.
  Part(const OutputClaim& claim, const Layout& layout, Settings settings, std::filesystem::path path, Journal journal);

  // In order, with those that were skipped or rejected.
  static std::vector<std::uint64_t> allNumbersOf(const EventBatch& batch);
  // `numbers` are those, and `products` the layout's.
  void add(const EventBatch& batch, std::span<const std::uint64_t> numbers,
           const std::vector<AnyInputs::Product>& products);

  // Returns when all is on the disk. After a failure above it leaves the last checkpoint as it is.
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  using Products = std::vector<BatchRows<AnyView>>;

  void appendRows(const Products& products);
  void checkLinks(const Products& products, std::size_t events);
  void checkpoint();

  const OutputClaim& claim_;
  Journal journal_;
  ChunkStore store_;
  std::filesystem::path path_;
  std::chrono::duration<double> checkpointInterval_;
  Clock::time_point lastCheckpoint_ = Clock::now();
  bool hasFailed_ = false;
};

}  // namespace penstock::hdf5
