#include <cmath>

#include "Plugins/Tracking/Performance/PerformanceSink.h"
#include "Plugins/Tracking/Pixel/PixelTruth.h"
#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking::performance {
namespace {

class PixelPerformance : public PerformanceSink {
 public:
  PixelPerformance()
      : PerformanceSink(
            {"Pixel tracking performance", "pixel-performance.html",
             "These figures come from a simplified simulation, with Gaussian scattering and no energy loss or nuclear "
             "interactions. They test the reconstruction and do not predict the performance of CMS. Only loose tracks "
             "count. One belongs to the particle that made more than three quarters of its hits.",
             &schemaOf<pixel::Tracks>()}) {}

  void consume(const Event& event) override {
    Truth truth;
    truth.crossingOfHit = truth_.translate(event, truth.particles, truth.origins);
    add(0, judge(event, truth, event.get(tracks_), event.get(vertices_), event.get(links_)));
    for (std::size_t other = 0; other < others_.size(); ++other) {
      add(other + 1, judge(event, truth, others_.get<pixel::Tracks>(event, other),
                           others_.find<pixel::Vertices>(event, other), others_.find<pixel::TrackLinks>(event, other)));
    }
  }

 private:
  struct Truth {
    Buffer<TrueParticles> particles;
    Buffer<HitOrigins> origins;
    std::vector<std::int32_t> crossingOfHit;
  };

  JudgedEvent judge(const Event& event, const Truth& truth, ConstView<pixel::Tracks> tracks,
                    std::optional<ConstView<pixel::Vertices>> vertices,
                    std::optional<ConstView<pixel::TrackLinks>> links) const {
    requireSameChain(!links || links->size == tracks.size);
    Buffer<TrackMatches> matches(tracks.size);
    matchTracks<pixel::Tracks>(tracks, truth.origins, 0.75, matches);

    const auto hits = event.get(truth_.hits);
    JudgedEvent judged{event.get(collisions_), truth.particles, {0, 0, 0}, hits.size};
    judged.vertices = vertices;
    judged.digis = event.get(truth_.digis).size;
    judged.tuplets = tracks.size;
    std::vector<bool> isTracked(truth.particles.size);
    for (std::size_t row = 0; row < tracks.size; ++row) {
      if (tracks.quality[row] != pixel::looseTrack) continue;
      judged.tracks.emplace_back(tracks, row, tracks.hits[row], matches.particle[row],
                                 links ? links->vertex[row] : noRow);
      if (matches.particle[row] != noRow) isTracked[matches.particle[row]] = true;
    }
    const auto crossings = event.get(truth_.crossings);
    for (std::size_t hit = 0; hit < hits.size; ++hit) {
      // The errors are not meant for soft, grazing particles, so only those that have a track count.
      if (truth.origins.particle[hit] == noRow || !isTracked[truth.origins.particle[hit]]) continue;
      const std::int32_t crossing = truth.crossingOfHit[hit];
      judged.hitPulls.push_back({(hits.x_local[hit] - crossings.x_local[crossing]) / std::sqrt(hits.x_variance[hit]),
                                 (hits.y_local[hit] - crossings.y_local[crossing]) / std::sqrt(hits.y_variance[hit])});
    }
    return judged;
  }

  Input<Collisions> collisions_{this, "truth", "The true vertices"};
  PixelTruthInputs truth_{this};
  Input<pixel::Tracks> tracks_{this, "tracks", "The tracks to judge"};
  Input<pixel::Vertices> vertices_{this, "vertices", "The vertices to judge"};
  Input<pixel::TrackLinks> links_{this, "vertices", "The vertex of each track"};
};
PENSTOCK_REGISTER(PixelPerformance, "Measures efficiencies, resolutions and pulls against the simulation's truth");

std::optional<Provenance> provenanceOfPixelPage(const std::filesystem::path& path) {
  return PixelPerformance().provenanceOf(path);
}
std::string joinPixelPages(const MergeTask& task) { return PixelPerformance().join(task); }
PENSTOCK_MERGED_FORMAT("PixelPerformance", provenanceOfPixelPage, joinPixelPages);

}  // namespace
}  // namespace penstock::tracking::performance
