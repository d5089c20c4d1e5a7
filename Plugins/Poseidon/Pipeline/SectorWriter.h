#pragma once

#include "Framework/BackgroundWork.h"
#include "Plugins/Poseidon/Pipeline/Products.h"
#include "Plugins/Poseidon/Pipeline/SectorClaim.h"

namespace penstock::poseidon {

// Writes a sector's files behind the caller's back, so a fault may come only with a later call. A file takes one writer
// at a time, so the replica has one thread and the trees another.
class SectorWriter {
 public:
  SectorWriter(std::unique_ptr<const SectorClaim> claim, const RunLayout& layout, unsigned mostRunsWaiting);

  void writeRun(const PackedRun& run);
  // `index` counts along the row over the whole sector.
  void writeNode(Tree tree, unsigned row, std::uint64_t index, const Node& node);
  void commit(const Commitments& commitments);

 private:
  // A row that the tree's files leave out is ignored.
  void writeRow(Tree tree, unsigned row, std::uint64_t first, std::span<const Node> nodes);
  void write(const File& file, std::uint64_t first, std::span<const Node> nodes);

  std::unique_ptr<const SectorClaim> claim_;
  RunLayout layout_;
  std::vector<File> files_;                   // for SectorPaths::nodeFiles
  BackgroundWork sendingToDisk_{2, 1 << 16};  // these tasks hold no memory
  BackgroundWork treeWrites_;
  BackgroundWork replicaWrites_;
};

}  // namespace penstock::poseidon
