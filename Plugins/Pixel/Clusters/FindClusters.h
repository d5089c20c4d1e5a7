#pragma once

#include <vector>

#include "DataFormats/Digis.h"
#include "Framework/Batch.h"
#include "Framework/Groups.h"
#include "Plugins/Pixel/Clusters/Formulas.h"

namespace penstock::pixel {

// The CPU reference, for digis of which none is stray. It keeps its working memory from event to event.
class ClusterFinder {
 public:
  void run(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters, Buffer<DigiLinks>& links);

 private:
  // A label is given only to a pixel with no painted neighbour, so a module has at most 80 x 208 of them.
  using Label = std::uint16_t;

  struct Run {
    std::uint32_t begin;
    std::uint32_t end;
  };
  struct Member {
    std::uint32_t digi;
    std::uint16_t column;
    std::uint16_t charge;
    std::uint8_t row;
    Label label;
  };
  struct Candidate {
    std::uint64_t charge = 0;
    Extent<std::int64_t> rows;
    Extent<std::int64_t> columns;
    std::int32_t cluster = noRow;
  };

  void findRuns(ConstView<Digis> digis);
  void paint(ConstView<Digis> digis, std::span<const Run> runs);
  void joinAround(Label* pixel, Label least);
  Label rootOf(Label label);
  void measureGroups();
  void store(std::uint32_t module, ChargeCuts cuts, Buffer<Clusters>& clusters);
  Label* pixelOf(const Member& member);

  std::vector<std::uint32_t> runStarts_;
  Groups<Run> runs_;  // of consecutive digis, by module
  // These are for one module. Labels count from 1, in the order of their first digis.
  std::vector<Label> image_;  // by pixel, with an empty border
  std::vector<Member> members_;
  std::vector<Label> parents_;
  std::vector<Candidate> candidates_;
};

struct DeviceClustering {
  ConstDeviceView<Digis> digis;
  ChargeCuts cuts;
  DeviceView<Clusters> clusters;
  DeviceRoom room;
  DeviceView<DigiLinks> links;
  DeviceFailure strayDigi;
};

void findClusters(Stream& stream, const DeviceClustering& task);

}  // namespace penstock::pixel
