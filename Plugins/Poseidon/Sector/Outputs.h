#pragma once

#include <map>
#include <mutex>

#include "Plugins/Poseidon/Sector/Commitments.h"
#include "Plugins/Poseidon/Sector/WriteQueue.h"

namespace penstock::poseidon {

// Bytes that the sectors of a queue will need, by file system.
using SpaceClaims = std::map<std::uint64_t, std::uint64_t>;

// Throws Error unless the sector's outputs fit beside those claimed already. It changes no file.
void claimSpace(const SectorPaths& paths, SpaceClaims& claims);

// A sector's output files while they are made. They have other names until commit, which writes p_aux last.
// Without a commit they are removed.
class SectorOutputs {
 public:
  // Locks the cache against other processes, sets an earlier p_aux aside and removes what a killed run left.
  explicit SectorOutputs(SectorPaths paths);
  SectorOutputs(const SectorOutputs&) = delete;
  SectorOutputs& operator=(const SectorOutputs&) = delete;
  ~SectorOutputs();

  // Any thread may write, and a fault may come only with a later call.
  // `first` counts along the row over the whole sector; `nodes` are of one base tree.
  // A row that the tree's files leave out is ignored.
  void writeRow(Tree tree, unsigned row, std::uint64_t first, std::span<const Node> nodes);
  void writeReplica(std::uint64_t first, std::span<const Node> nodes);

  void commit(const Commitments& commitments);

 private:
  struct File : SectorPaths::Output {
    std::mutex creation;
    std::optional<NodeWriter> writer;
  };
  static const NodeWriter& opened(File& file);

  SectorPaths paths_;
  Descriptor cache_;
  std::vector<File> files_;  // in the order of SectorPaths::outputs
  // Each holds more runs than there are slots. A run is ten pieces of the trees, and two of the replica.
  WriteQueue treeWrites_{512};
  WriteQueue replicaWrites_{128};
};

}  // namespace penstock::poseidon
