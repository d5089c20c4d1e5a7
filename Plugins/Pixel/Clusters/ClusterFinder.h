#pragma once

#include <vector>

#include "DataFormats/Digis.h"
#include "Framework/Buffer.h"
#include "Framework/Groups.h"
#include "Plugins/Pixel/Clusters/GroupMeasurer.h"

namespace penstock::pixel {

// The CPU reference, for digis of which none is stray. It keeps its working memory from event to event.
//
// It gathers the digis of a few modules as members. Each member takes a touching one as its parent, so that a group is
// a tree, and is then measured. What touches what is close to random, so hardly any step branches on that.
class ClusterFinder {
 public:
  // `links` may be null.
  void run(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters, Buffer<DigiLinks>* links);

  // The members on the pixels around one, from the column before it on.
  struct PreviousRow {
    std::uint32_t before, middle, after, unused;
  };
  struct OwnRow {
    std::uint32_t before, own;
  };

 private:
  struct Run {
    std::uint32_t begin;
    std::uint32_t end;
  };

  void findRuns(ConstView<Digis> digis);
  void addModule(ConstView<Digis> digis, std::span<const Run> runs);
  std::uint32_t rootOf(std::uint32_t member);
  void growTrees();
  void findRoots();
  std::uint32_t numberGroups();
  void storeLinks(std::span<const std::int32_t> rowOfGroup, std::int32_t* links) const;

  std::vector<Run> runsInOrder_;
  Groups<Run> runs_;                  // of consecutive digis, by module
  std::vector<std::uint32_t> image_;  // the member on each pixel of one module, with an empty border
  // Members count from 1, so that 0 is none.
  std::uint32_t endMember_ = 1;
  std::vector<std::int32_t> addresses_;
  std::vector<std::int32_t> charges_;
  std::vector<std::uint32_t> digis_;
  std::vector<std::uint32_t> parents_;
  std::vector<std::uint32_t> groupOf_;  // at first by its root
  std::vector<std::uint32_t> scratch_;
  std::vector<PreviousRow> previousRows_;
  std::vector<OwnRow> ownRows_;
  std::vector<char> isBridge_;
  GroupMeasurer measurer_;
};

}  // namespace penstock::pixel
