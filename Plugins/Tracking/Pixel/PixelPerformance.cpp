#include <cmath>

#include "DataFormats/PixelDetector.h"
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
             "These figures come from a simplified simulation: an ideal detector, Gaussian scattering, and no "
             "energy loss, nuclear interactions or dead channels. They test the reconstruction and do not "
             "predict the performance of CMS. Only loose tracks count. One belongs to the particle that made "
             "more than three quarters of its hits."}) {}

  void consume(const Event& event) override {
    Buffer<TrueParticles> particles;
    Buffer<HitOrigins> origins;
    const std::vector<std::int32_t> crossingOfHit = truth_.translate(event, particles, origins);
    const auto tracks = event.get(tracks_);
    const auto links = event.get(links_);
    requireSameChain(links.size == tracks.size);
    Buffer<TrackMatches> matches(tracks.size);
    matchTracks<pixel::Tracks>(tracks, origins, 0.75, matches);

    JudgedEvent judged{event.get(collisions_), particles, {0, 0, 0}};
    judged.vertices = event.get(vertices_);
    judged.digis = event.get(truth_.digis).size;
    judged.tuplets = tracks.size;
    std::vector<bool> isTracked(particles.size);
    for (std::size_t row = 0; row < tracks.size; ++row) {
      if (tracks.quality[row] != pixel::looseTrack) continue;
      judged.tracks.emplace_back(tracks, row, tracks.hits[row], matches.particle[row], links.vertex[row]);
      if (matches.particle[row] != noRow) isTracked[matches.particle[row]] = true;
    }
    const auto hits = event.get(truth_.hits);
    const auto crossings = event.get(truth_.crossings);
    for (std::size_t hit = 0; hit < hits.size; ++hit) {
      requireSameChain(hits.module[hit] < pixel::moduleCount);
      judged.hits.push_back(
          {{hits.x[hit], hits.y[hit], hits.z[hit]}, pixel::layerOf(hits.module[hit]) < pixel::barrelLayerCount});
      // The errors are not meant for soft, grazing particles, so only those that have a track count.
      if (origins.particle[hit] == noRow || !isTracked[origins.particle[hit]]) continue;
      judged.hitPulls.push_back(
          {(hits.x_local[hit] - crossings.x_local[crossingOfHit[hit]]) / std::sqrt(hits.x_variance[hit]),
           (hits.y_local[hit] - crossings.y_local[crossingOfHit[hit]]) / std::sqrt(hits.y_variance[hit])});
    }
    add(event.number(), judged);
  }

 private:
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
