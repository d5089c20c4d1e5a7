#include <algorithm>
#include <cmath>

#include "DataFormats/WholeTracks.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Performance/PerformanceSink.h"
#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking::performance {
namespace {

// Most tracks are near their particles, unless the truth has other units or signs.
void warnOfStrangeTruth(const Event& event, const JudgedEvent& judged, const Beam& beam) {
  constexpr std::size_t fewestTracks = 20;
  const ConstView<TrueParticles> particles = judged.particles;
  std::size_t matched = 0;
  std::size_t otherMomenta = 0;
  std::size_t otherStarts = 0;
  for (const JudgedTrack& track : judged.tracks) {
    if (track.particle == noRow || !(track.pt > 0)) continue;
    ++matched;
    const auto [phi, tip, qOverPt, cotTheta, zip] = track.parameters;
    const float charge = particles.charge[checkedRow(track.particle, particles.size)];
    const float ratio = qOverPt * particles.pt[track.particle] * charge;
    otherMomenta += ratio < 0.5F || ratio > 2 ? 1 : 0;
    const float error = std::hypot(std::sqrt(track.variances[4]), beam.width * cotTheta);
    otherStarts += std::abs(zip - particles.z[track.particle]) > 20 * error ? 1 : 0;
  }
  if (matched < fewestTracks) return;
  if (2 * otherMomenta > matched)
    event.warn("most true momenta are far from the fitted ones; check that they are in GeV, and the charges' signs");
  if (2 * otherStarts > matched)
    event.warn("most true vertices are far from their tracks; check that they are in the detector's unit");
}

class TrackingPerformance : public PerformanceSink {
 public:
  TrackingPerformance()
      : PerformanceSink(
            {"Tracking performance", "tracking-performance.html",
             "Only hits whose truth is known count, and only tracks with three of them. A track belongs to the "
             "particle that the job's truth matcher names.",
             &schemaOf<WholeTracks>()}) {}

  void consume(const Event& event) override {
    const JudgedEvent truth{event.get(collisions_), event.get(particles_), detector_.get(event).setting->beam.centre,
                            event.get(hits_).size};
    if (truth.particles.size == 0)
      event.warn("the event has no true particles; a source of CSV files needs truth = true");
    const JudgedEvent judged = judge(truth, event.get(tracks_), event.get(fits_), event.get(matches_),
                                     vertices_ ? std::optional(event.get(vertices_)) : std::nullopt,
                                     links_ ? std::optional(event.get(links_)) : std::nullopt);
    warnOfStrangeTruth(event, judged, detector_.get(event).setting->beam);
    add(0, judged);
    for (std::size_t other = 0; other < others_.size(); ++other) {
      add(other + 1, judge(truth, others_.get<WholeTracks>(event, other), others_.get<TrackFits>(event, other),
                           others_.get<TrackMatches>(event, other), others_.find<pixel::Vertices>(event, other),
                           others_.find<pixel::TrackLinks>(event, other)));
    }
  }

 private:
  static JudgedEvent judge(JudgedEvent judged, ConstView<WholeTracks> tracks, ConstView<TrackFits> fits,
                           ConstView<TrackMatches> matches, std::optional<ConstView<pixel::Vertices>> vertices,
                           std::optional<ConstView<pixel::TrackLinks>> links) {
    requireSameChain(fits.size == tracks.size && matches.size == tracks.size && (!links || links->size == tracks.size));
    judged.vertices = vertices;
    for (std::size_t row = 0; row < tracks.size; ++row) {
      if (matches.known_hits[row] < 3) continue;
      judged.tracks.emplace_back(fits, row, tracks.hits[row], matches.particle[row],
                                 links ? links->vertex[row] : noRow);
    }
    return judged;
  }

  Input<Collisions> collisions_{this, "truth", "The true vertices"};
  Input<TrueParticles> particles_{this, "truth", "The true particles"};
  Input<LocalHits> hits_{this, "hits", "The hits that the tracks are made of"};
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
