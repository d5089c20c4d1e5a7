#pragma once

#include <vector>

#include "Framework/Batch.h"
#include "Plugins/Pixel/Clusters/Formulas.h"
#include "Plugins/Pixel/Digis/Products.h"

namespace penstock::pixel {

// The CPU reference. It keeps its working memory from event to event.
class ClusterFinder {
 public:
  void run(ConstView<Digis> digis, ChargeCuts cuts, Buffer<Clusters>& clusters, Buffer<DigiLinks>& links);

 private:
  struct Candidate {
    std::uint64_t charge = 0;
    Extent<std::uint64_t> rows;
    Extent<std::uint64_t> columns;
    std::int32_t cluster = noRow;
  };

  void groupByModule(ConstView<Digis> digis);
  void joinNeighbours(ConstView<Digis> digis, std::span<const std::uint32_t> members);
  void measureGroups(ConstView<Digis> digis, std::span<const std::uint32_t> members);
  std::uint32_t rootOf(std::uint32_t member);

  std::vector<std::uint32_t> moduleStarts_;
  std::vector<std::uint32_t> byModule_;
  // These are for one module, whose digis are numbered from 0 as its members.
  std::vector<std::uint32_t> image_;  // by pixel, with an empty border: its member plus one
  std::vector<std::uint32_t> parents_;
  std::vector<std::uint32_t> candidateOf_;
  std::vector<Candidate> candidates_;
};

struct DeviceClustering {
  ConstDeviceView<Digis> digis;
  ChargeCuts cuts;
  DeviceView<Clusters> clusters;
  DeviceRoom room;
  DeviceView<DigiLinks> links;
};

void findClusters(Stream& stream, const DeviceClustering& task);

}  // namespace penstock::pixel
