#pragma once

#include <array>
#include <vector>

#include "DataFormats/Digis.h"
#include "Framework/Buffer.h"
#include "Framework/Groups.h"
#include "Plugins/Pixel/Clusters/Formulas.h"

namespace penstock::pixel {

// The CPU reference, for digis of which none is stray. It keeps its working memory from event to event.
//
// It gathers the digis of a few modules as members. Each member takes a touching one as its parent, so that a group is
// a tree, and is then measured. What touches what is close to random, so hardly any step branches on that.
class ClusterFinder {
 public:
  // `links` may be null.
  void run(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters, Buffer<DigiLinks>* links);

  // A number for each side of a group: its greatest row and column, and then its least.
  using Sides [[gnu::vector_size(16)]] = std::int32_t;
  using SideCharges [[gnu::vector_size(32)]] = double;  // which holds any sum exactly

  struct Member {
    std::int32_t row;
    std::int32_t column;
    std::int32_t charge;
    std::uint32_t pixel;  // in the image
  };
  // The members on the pixels around one, from the row below it up.
  struct PreviousColumn {
    std::uint32_t lower, middle, upper, unused;
  };
  struct OwnColumn {
    std::uint32_t lower, own;
  };
  struct alignas(64) Group {
    SideCharges atSides;
    Sides reach;  // the least ones with their bits inverted, so that all four grow
    std::uint64_t charge;
    std::uint32_t anyDigi;
    std::int32_t cluster;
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
  void store(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters);
  void storeLinks(std::int32_t* links) const;

  std::vector<Run> runsInOrder_;
  Groups<Run> runs_;                  // of consecutive digis, by module
  std::vector<std::uint32_t> image_;  // the member on each pixel of one module, with an empty border
  // Members count from 1, so that 0 is none.
  std::uint32_t endMember_ = 1;
  std::vector<Member> members_;
  std::vector<std::uint32_t> digis_;
  std::vector<std::uint32_t> parents_;
  std::vector<std::uint32_t> groupOf_;  // at first by its root
  std::vector<std::uint32_t> scratch_;
  std::vector<PreviousColumn> previousColumns_;
  std::vector<OwnColumn> ownColumns_;
  std::vector<char> isBridge_;
  std::vector<Group> groups_;
  std::vector<std::array<double, 4>> keptSides_;
};

}  // namespace penstock::pixel
