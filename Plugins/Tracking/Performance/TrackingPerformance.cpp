#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Kalman/Point.h"
#include "Plugins/Tracking/Performance/PerformanceSink.h"
#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking::performance {
namespace {

class TrackingPerformance : public PerformanceSink {
 public:
  TrackingPerformance()
      : PerformanceSink(
            {"Tracking performance", "tracking-performance.html",
             "Only hits whose truth is known count, and only tracks with three of them. A track belongs to the "
             "particle that the job's truth matcher names."}) {}

  void consume(const Event& event) override {
    const Geometry geometry = detector_.get(event);
    JudgedEvent judged{event.get(collisions_), event.get(particles_), geometry.setting->beam.centre};
    if (judged.particles.size == 0)
      event.warn("the event has no true particles; a source of CSV files needs truth = true");
    const ConstView<LocalHits> hits = event.get(hits_);
    for (std::size_t row = 0; row < hits.size; ++row) {
      requireSameChain(isUsableHit(geometry, hits, row));
      const Point point = pointOf(geometry, hits, row);
      judged.hits.push_back({point.at, geometry.layers[point.layer].isBarrel});
    }
    const auto tracks = event.get(tracks_);
    const auto fits = event.get(fits_);
    const auto matches = event.get(matches_);
    requireSameChain(fits.size == tracks.size && matches.size == tracks.size &&
                     (!links_ || event.get(links_).size == tracks.size));
    if (vertices_) judged.vertices = event.get(vertices_);
    for (std::size_t row = 0; row < tracks.size; ++row) {
      if (matches.known_hits[row] < 3) continue;
      judged.tracks.emplace_back(fits, row, tracks.hits[row], matches.particle[row],
                                 links_ ? event.get(links_).vertex[row] : noRow);
    }
    add(event.number(), judged);
  }

 private:
  Input<Collisions> collisions_{this, "truth", "The true vertices"};
  Input<TrueParticles> particles_{this, "truth", "The true particles"};
  Input<LocalHits> hits_{this, "hits", "For the picture of an event"};
  Input<WholeTracks> tracks_{this, "tracks", "The tracks to judge"};
  Input<TrackFits> fits_{this, "fits", "Their fits"};
  Input<TrackMatches> matches_{this, "matches", "Their particles"};
  Optional<Input<pixel::Vertices>> vertices_{this, "vertices", "The vertices to judge"};
  Optional<Input<pixel::TrackLinks>> links_{this, "vertices", "The vertex of each track"};
  DetectorInputs detector_{this};
};
PENSTOCK_REGISTER(TrackingPerformance,
                  "Measures efficiencies, resolutions and pulls in any detector, against the truth");

std::optional<Provenance> provenanceOfTrackingPage(const std::filesystem::path& path) {
  return TrackingPerformance().provenanceOf(path);
}
std::string joinTrackingPages(const MergeTask& task) { return TrackingPerformance().join(task); }
PENSTOCK_MERGED_FORMAT("TrackingPerformance", provenanceOfTrackingPage, joinTrackingPages);

}  // namespace
}  // namespace penstock::tracking::performance
