#pragma once

#include <deque>

#include "Framework/OutputFile.h"
#include "Plugins/Poseidon/Sector/Commitments.h"
#include "Plugins/Poseidon/Sector/Inputs.h"

namespace penstock::poseidon {

// The right to write a sector's files. Without --overwrite, a replica and p_aux are replaced only by the same bytes.
// None keeps a record beside it: that would cost reading the layers twice, and Lotus will not move a cache that holds
// any file but its own.
class SectorClaim {
 public:
  // Throws UsageError if a file may not be replaced, and Error for a bad input, for too little space, or while another
  // job has the sector.
  explicit SectorClaim(const SectorInputs& sector);

  // With --resume: an earlier run has sealed these inputs.
  bool isSealed() const { return pAux_.isFinished(); }

  const SectorPaths& paths() const { return paths_; }
  // The claims on SectorPaths::nodeFiles.
  const std::deque<OutputClaim>& nodeFiles() const { return nodeFiles_; }
  // Takes a whole and flushed file for each of those. It adds t_aux, and p_aux last, so a cache that has one is
  // complete.
  void publish(std::span<const File> files, const Commitments& commitments) const;

 private:
  void requireFreeSpace() const;
  void requireUndamagedReplica(const Node& commRLast) const;
  void withdrawOtherSeal() const;

  SectorPaths paths_;
  bool isEncoded_;
  OutputClaim cache_;  // never published: it is taken first and let go last, and so locks the whole cache
  OutputClaim pAux_;
  OutputClaim tAux_;
  std::deque<OutputClaim> nodeFiles_;
};

}  // namespace penstock::poseidon
