#include "Plugins/Tracking/Ntuplets/Cpu/Scores.h"

#include <algorithm>
#include <span>

#include "Framework/Vectorised.h"

namespace penstock::tracking::ntuplets {
namespace {

constexpr std::size_t blockTracks = 32;

// What the term for one cluster depends on, with a lane for each of some tracks' hits.
struct ClusterBlock {
  using Lanes = float[blockTracks * mostTrackHits];
  Lanes own[2];
  Lanes other[2];
  Lanes sense, curvature, cotTheta, shortWeight, longWeight, thickness;
  Lanes normal[3];
  struct Axis {
    Lanes direction[3];
    Lanes pitch, lorentzWidth;
    std::int16_t size[blockTracks * mostTrackHits];
    Lanes slope, term;  // the results
  } axes[2];
};

PENSTOCK_VECTORISED void findClusterTerms(ClusterBlock& block, std::size_t count) {
  for (std::size_t lane = 0; lane < count; ++lane) {
    const auto vectorOf = [&](const ClusterBlock::Lanes(&parts)[3]) {
      return Vector{parts[0][lane], parts[1][lane], parts[2][lane]};
    };
    Vector heading =
        headingAt({block.own[0][lane], block.own[1][lane], 0}, {block.other[0][lane], block.other[1][lane], 0},
                  block.sense[lane], block.curvature[lane], block.cotTheta[lane]);
    const float arcPerDepth = 1 / heading.dot(vectorOf(block.normal));
    for (ClusterBlock::Axis& along : block.axes)
      along.slope[lane] = heading.dot(vectorOf(along.direction)) * arcPerDepth;
  }
  for (ClusterBlock::Axis& along : block.axes) {
    for (std::size_t lane = 0; lane < count; ++lane) {
      ModuleGeometry::Axis axis{};
      axis.pitch = along.pitch[lane];
      axis.lorentzWidth = along.lorentzWidth[lane];
      ScoreWeights weights{};
      weights.shortClusters = block.shortWeight[lane];
      weights.longClusters = block.longWeight[lane];
      along.term[lane] = clusterTerm(along.size[lane], along.slope[lane], axis, block.thickness[lane], weights);
    }
  }
}

class Scoring {
 public:
  Scoring(const TrackCuts& cuts, const Sensors& sensors, const EventHits& hits, const View<Tracks>& tracks)
      : cuts_(cuts), sensors_(sensors), hits_(hits), tracks_(tracks) {}

  // Moves those that can still reach the cut to the front, and returns them.
  std::span<ScoredTrack> hopeful(std::span<ScoredTrack> scored) const {
    std::size_t count = 0;
    for (const ScoredTrack entry : scored) {
      scored[count] = entry;
      count += entry.score >= leastFor(entry) ? 1 : 0;
    }
    return scored.first(count);
  }

  void startWithFit(ScoredTrack& entry) const {
    entry.score = scoreOfFit(cuts_.score, weightsOf(entry), summaryOf(viewOf(entry), isExtended(entry)));
  }

  // For at most a block of tracks.
  void addClusters(std::span<ScoredTrack> scored) const {
    ClusterBlock block;
    std::size_t lane = 0;
    for (const ScoredTrack& entry : scored) {
      for (std::uint32_t point = 0; point < entry.length; ++point) gather(entry, point, block, lane++);
    }
    findClusterTerms(block, lane);
    lane = 0;
    for (ScoredTrack& entry : scored) {
      for (std::uint32_t point = 0; point < entry.length; ++point, ++lane) {
        entry.score += block.axes[0].term[lane] + block.axes[1].term[lane];
      }
    }
  }

  void addHoles(ScoredTrack& entry) const {
    if (!isExtended(entry)) entry.score = withHoles(entry.score, cuts_, sensors_, viewOf(entry));
  }

 private:
  FittedTrackView viewOf(const ScoredTrack& entry) const {
    return FittedTrackView::of(tracks_, entry.track, hits_, entry.length);
  }
  const ScoreWeights& weightsOf(const ScoredTrack& entry) const { return weights_[entry.length - 3]; }
  float leastFor(const ScoredTrack& entry) const { return least_[entry.length > 3 ? 1 : 0]; }
  bool isExtended(const ScoredTrack& entry) const { return tracks_.quality[entry.track] == duplicateTrack; }

  void gather(const ScoredTrack& entry, std::uint32_t point, ClusterBlock& block, std::size_t lane) const {
    const int sense = point + 1 == entry.length ? -1 : 1;
    const std::int32_t* row = tracks_.hits[entry.track] + point;
    const TrackHit& own = hits_.packed[*row];
    const Vector other = hits_.packed[row[sense]].at;
    const ModuleGeometry& module = sensors_.modules[own.module];
    block.own[0][lane] = own.at.x;
    block.own[1][lane] = own.at.y;
    block.other[0][lane] = other.x;
    block.other[1][lane] = other.y;
    block.sense[lane] = static_cast<float>(sense);
    block.curvature[lane] = tracks_.q_over_pt[entry.track] * static_cast<float>(cuts_.fit.ptPerRadius);
    block.cotTheta[lane] = tracks_.cot_theta[entry.track];
    block.shortWeight[lane] = weightsOf(entry).shortClusters;
    block.longWeight[lane] = weightsOf(entry).longClusters;
    block.thickness[lane] = module.thickness;
    for (int part = 0; part < 3; ++part) block.normal[part][lane] = module.normal[part];
    const auto gatherAxis = [&](auto& along, const ModuleGeometry::Axis& axis, std::int16_t size) {
      for (int part = 0; part < 3; ++part) along.direction[part][lane] = axis.direction[part];
      along.size[lane] = size;
      along.pitch[lane] = axis.pitch;
      along.lorentzWidth[lane] = axis.lorentzWidth;
    };
    gatherAxis(block.axes[0], module.x, own.xSize);
    gatherAxis(block.axes[1], module.y, own.ySize);
  }

  TrackCuts cuts_;
  Sensors sensors_;
  EventHits hits_;
  View<Tracks> tracks_;
  ScoreWeights weights_[3]{weightsFor(3), weightsFor(4), weightsFor(5)};
  float least_[2]{leastOwnScore(cuts_.score, 3), leastOwnScore(cuts_.score, 4)};
};

}  // namespace

void scoreTracks(const TrackCuts& cuts, const Sensors& sensors, const EventHits& hits, const View<Tracks>& tracks,
                 std::vector<ScoredTrack>& scored) {
  const Scoring scoring(cuts, sensors, hits, tracks);
  auto kept = scored.begin();
  for (std::size_t first = 0; first < scored.size(); first += blockTracks) {
    std::span block(&scored[first], std::min(blockTracks, scored.size() - first));
    for (ScoredTrack& entry : block) scoring.startWithFit(entry);
    block = scoring.hopeful(block);
    scoring.addClusters(block);
    block = scoring.hopeful(block);
    for (ScoredTrack& entry : block) scoring.addHoles(entry);
    for (const ScoredTrack entry : scoring.hopeful(block)) *kept++ = entry;
  }
  scored.erase(kept, scored.end());
}

}  // namespace penstock::tracking::ntuplets
