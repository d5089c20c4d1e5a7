#pragma once

// All that a file holds besides its events. docs/using/root.md gives its JSON, which Python writes and reads too.

#include <deque>
#include <set>

#include "Plugins/Root/File/Cluster.h"

namespace penstock::root {

struct ClusterRecord {
  struct List {
    std::uint64_t rows = 0;
    std::uint64_t offsetsDigest = 0;
    std::vector<std::uint64_t> columnDigests;

    bool operator==(const List&) const = default;
  };

  static ClusterRecord of(const Cluster& cluster);

  std::uint64_t events = 0;
  std::vector<std::uint64_t> idDigests;  // of number, run and event
  std::vector<List> lists;
};

struct Record {
  struct ForeignFile : Error {
    using Error::Error;
  };

  // Throws ForeignFile if it is not ours, and Error if it is newer or faulty.
  static Record parse(std::string_view json);
  std::string toJson() const;

  std::string version;
  std::string job;
  Provenance provenance;  // with no identity if Python wrote it
  unsigned compression = 0;
  std::set<std::string> hardware;
  std::vector<StoredProduct> products;
  std::vector<SkippedEvent> skipped;
  std::vector<SkippedEvent> skippedEarlier;
  std::map<std::string, std::uint64_t> rejected;  // events, by the filter that turned them down
  std::vector<ClusterRecord> clusters;
  std::shared_ptr<const void> ownerOfSchemas;  // if it was parsed
};

// Throws Error for a column that RNTuple has no type for.
void requireStorable(const StoredProduct& product);

}  // namespace penstock::root
