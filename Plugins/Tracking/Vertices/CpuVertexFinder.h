#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "Framework/Buffer.h"
#include "Plugins/Tracking/Vertices/Refinement.h"

namespace penstock::tracking {

// The reference. Its members are only working memory, kept so that an event allocates nothing.
class CpuVertexFinder {
 public:
  // `vertices` starts empty, and `links` has a row for each track.
  template <class Fitted>
  void find(const ConstView<Fitted>& tracks, const VertexCuts& cuts, Buffer<Vertices>& vertices,
            const View<TrackLinks>& links) {
    tracks_.clear();
    for (std::uint32_t row = 0; row < tracks.size; ++row) {
      if (vertexing::isUsable(tracks, row) && vertexing::isSelected(tracks, row, cuts)) {
        tracks_.push_back({.crossing = vertexing::crossingOf(tracks, row, cuts), .pt = tracks.pt[row], .row = row});
      }
    }
    findAmongSelected(cuts, links);
    if (cuts.refineRounds > 0) refine(cuts, tracks.pt, links);
    store(vertices);
  }

  // Whether the last event had plenty of tracks, and all were too coarse to found a vertex.
  bool lackedSeeds(const VertexCuts& cuts) const {
    constexpr std::size_t plenty = 10;
    const auto isCoarse = [&](const Track& track) { return track.crossing.variance > cuts.maxSeedVariance; };
    return tracks_.size() >= plenty && std::ranges::all_of(tracks_, isCoarse);
  }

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
  struct Listed {
    vertexing::Crossing crossing;
    Track* track;
  };
  struct Member {
    std::uint32_t rootRow;
    Track* track;

    auto operator<=>(const Member&) const = default;
  };
  using Cluster = std::span<const Member>;

  void findAmongSelected(const VertexCuts& cuts, const View<TrackLinks>& links);
  void refine(const VertexCuts& cuts, const float* pt, const View<TrackLinks>& links);
  void store(Buffer<Vertices>& vertices) const;
  void sortByZ();
  void countNeighbours(const VertexCuts& cuts);
  void findLeaders(const VertexCuts& cuts);
  void formClusters(const VertexCuts& cuts);
  static vertexing::FittedVertex fit(Cluster cluster, vertexing::Group group, float limit);
  static void split(Cluster cluster, float z, const VertexCuts& cuts);

  std::vector<Track> tracks_;
  std::vector<Listed> byZ_;
  std::vector<Member> members_;  // by root, then in track order
  std::vector<Cluster> clusters_;
  std::vector<vertexing::FittedVertex> fitted_;
  std::vector<vertexing::SharedTrack> shared_;
  std::vector<vertexing::Candidate> candidates_;
};

}  // namespace penstock::tracking
