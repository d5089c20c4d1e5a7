#pragma once

#include <span>
#include <vector>

#include "Framework/Buffer.h"
#include "Plugins/Pixel/Vertices/Formulas.h"

namespace penstock::pixel {

// The reference. Its members are only working memory, kept so that an event allocates nothing.
class CpuVertexFinder {
 public:
  // `vertices` starts empty, and `links` has a row for each track.
  void find(const ConstView<Tracks>& tracks, const VertexCuts& cuts, Buffer<Vertices>& vertices,
            const View<TrackLinks>& links);

 private:
  struct Track {
    vertexing::Crossing crossing{};
    float pt = 0;
    std::uint32_t row = 0;
    std::uint32_t density = 0;
    Track* leader = nullptr;  // null for a root
    vertexing::Group group = vertexing::Group::First;

    vertexing::RankedTrack ranked() const { return {crossing.z, density, row}; }
  };
  struct Member {
    std::uint32_t rootRow;
    Track* track;

    auto operator<=>(const Member&) const = default;
  };
  using Cluster = std::span<const Member>;

  void select(const ConstView<Tracks>& tracks, const VertexCuts& cuts);
  template <class Visit>
  void forEachNearPair(const VertexCuts& cuts, Visit visit);
  void findLeaders(const VertexCuts& cuts);
  void formClusters(const VertexCuts& cuts);
  static vertexing::FittedVertex fit(Cluster cluster, vertexing::Group group, float limit);
  static void split(Cluster cluster, float z, const VertexCuts& cuts);

  std::vector<Track> tracks_;
  std::vector<Track*> byZ_;
  std::vector<Member> members_;  // by root, then in track order
  std::vector<Cluster> clusters_;
};

}  // namespace penstock::pixel
