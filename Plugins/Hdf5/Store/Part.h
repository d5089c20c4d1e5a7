#pragma once

#include <chrono>

#include "Framework/Event.h"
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

  // Goes on from `journal`, which lists nothing for a new part.
  Part(const std::filesystem::path& path, const Layout& layout, Settings settings, Journal journal);

  // `products` are those of the layout.
  void keep(const Event& event, const std::vector<AnyInputs::Product>& products);
  void skip(const SkippedEvent& event);
  void reject(std::uint64_t number, std::string_view filter);

  // Returns when all is on the disk. After a failure above it leaves the last checkpoint as it is.
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  template <class Append>
  void add(std::uint64_t number, const Append& append);
  void endRows(const Layout::List& list) { store_.appendValue(list.offsets, store_.rows(list.column(0))); }
  void checkpoint();

  ChunkStore store_;
  Journal journal_;  // without the store's state
  std::chrono::duration<double> checkpointInterval_;
  Clock::time_point lastCheckpoint_ = Clock::now();
  bool hasFailed_ = false;
};

}  // namespace penstock::hdf5
