#include "DataFormats/PixelDetector.h"
#include "Framework/Module.h"
#include "Plugins/Tracking/Kalman/Helix.h"
#include "Plugins/Tracking/Vertices/CpuVertexFinder.h"
#include "Plugins/Tracking/Vertices/CudaVertexFinder.h"

namespace penstock::tracking {
namespace {

// Suited to pixels, cm.
constexpr float usualMaxDistance = 0.02F;
constexpr float usualMaxSeedError = 0.03F;

template <class Fitted>
class VertexFinder : public Module {
 public:
  explicit VertexFinder(std::uint32_t mostHits) : mostHits_(mostHits) {}

  void produce(Event& event) const {
    const ConstView<Fitted> tracks = event.get(tracks_);
    CpuVertexFinder& finder = event.get(finder_);
    const VertexCuts chosen = cuts();
    finder.find(tracks, chosen, event.create(vertices_), event.create(links_, tracks.size));
    if (followsDetector && finder.lackedSeeds(chosen))
      event.warn("no track is precise enough in z to found a vertex; raise max_seed_error and max_distance");
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const ConstDeviceView<Fitted> tracks = batch.get(tracks_);
    const DeviceRoom room = batch.get(room_);
    const DeviceView<Vertices> vertices = batch.create(vertices_, room.rows);
    const DeviceView<TrackLinks> links = batch.create(links_, tracks);
    queueVertexFinding(batch, tracks, cuts(), room, vertices, links);
  }
#endif

 protected:
  virtual VertexCuts cuts() const {
    return {.minHits = *minHits_,
            .minPt = *minPt_,
            .maxTip = 0,
            .beamVariance = 0,
            .maxDistance = *maxDistance_,
            .maxPairChi2 = *maxPairChi2_,
            .maxSeedVariance = *maxSeedError_ * *maxSeedError_,
            .minDensity = *minDensity_,
            .fitMaxChi2 = *fitMaxChi2_,
            .splitMinNdof = *splitMinNdof_,
            .splitMinChi2 = *splitMinChi2_,
            .splitRounds = *splitRounds_,
            .splitMinSeparation = *splitMinSeparation_,
            .refitMaxChi2 = *refitMaxChi2_,
            .refineRounds = *refineRounds_,
            .strayDensity = *strayDensity_,
            .minTracks = *minTracks_,
            .minSeparation = *minSeparation_,
            .minShare = *minShare_};
  }

 private:
  static constexpr bool followsDetector = std::is_same_v<Fitted, TrackFits>;
  // Bounded so that no sum of chi2 overflows.
  static constexpr Range chi2Range{0, 1e20};

  std::uint32_t mostHits_;
  Input<Fitted> tracks_{this, "tracks", "The fitted tracks; of pixel tracks, only the loose ones are used"};
  Output<Vertices> vertices_{this, "vertices", "The vertices, along z"};
  Output<TrackLinks> links_{this, "links", "Each track's vertex"};

  Parameter<std::uint32_t> minHits_{this, "min_hits", 4, "Least number of hits on a track",
                                    Range{3, static_cast<double>(mostHits_)}};
  Parameter<float> minPt_{this, "min_pt", 0.5F, "Least transverse momentum of a track, GeV", Range{0, 1e4}};
  Parameter<float> maxDistance_{this, "max_distance", followsDetector ? 0 : usualMaxDistance,
                                followsDetector
                                    ? "Greatest distance in z between near tracks, cm; 0 follows the detector"
                                    : "Greatest distance in z between near tracks, cm",
                                Range{0, 100}};
  Parameter<float> maxPairChi2_{this, "max_pair_chi2", 9.0F,
                                "Greatest squared distance between near tracks, over their summed variances",
                                chi2Range};
  Parameter<float> maxSeedError_{this, "max_seed_error", followsDetector ? 0 : usualMaxSeedError,
                                 followsDetector
                                     ? "A track with a larger error in z has no density, cm; 0 follows the detector"
                                     : "A track with a larger error in z has no density, cm",
                                 Range{0, 100}};
  Parameter<std::uint32_t> minDensity_{this, "min_density", 1, "Least density of a track that founds a vertex"};
  Parameter<float> fitMaxChi2_{this, "fit_max_chi2", 50.0F, "A track with a larger chi2 leaves the first fit",
                               chi2Range};
  Parameter<std::int32_t> splitMinNdof_{this, "split_min_ndof", 4, "Least degrees of freedom of a vertex to be split",
                                        Range{1, 1e9}};
  Parameter<float> splitMinChi2_{this, "split_min_chi2", 1.0F,
                                 "Least chi2 per degree of freedom of a vertex to be split", chi2Range};
  Parameter<std::uint32_t> splitRounds_{this, "split_rounds", 20, "Most rounds of regrouping in a split",
                                        Range{1, 1000}};
  Parameter<float> splitMinSeparation_{this, "split_min_separation", 4.0F,
                                       "Least squared distance between the two halves, over their summed variances",
                                       chi2Range};
  Parameter<float> refitMaxChi2_{this, "refit_max_chi2", 5000.0F, "A track with a larger chi2 leaves the second fit",
                                 chi2Range};
  Parameter<std::uint32_t> refineRounds_{this, "refine_rounds", 8,
                                         "Rounds in which all vertices are refitted together; 0 leaves that step out",
                                         Range{0, 1000}};
  Parameter<float> strayDensity_{this, "stray_density", 20,
                                 "Tracks for each cm that this refit expects to belong to no vertex", Range{0, 1e6}};
  Parameter<float> minTracks_{this, "min_tracks", 2.5F, "Least sum of a refitted vertex's shares of tracks",
                              Range{0, 1e9}};
  Parameter<float> minSeparation_{this, "min_separation", 7,
                                  "Least squared distance between refitted vertices, over their summed variances",
                                  chi2Range};
  Parameter<float> minShare_{this, "min_share", 0.7F,
                             "A track is linked to the refitted vertex that has more than this share of it",
                             Range{0.5, 1}};
  Room room_{this, "vertex_room", 256, "Vertices for each event that the device starts with room for"};

  SlotState<CpuVertexFinder> finder_{this};
};

struct PixelVertexFinder : VertexFinder<pixel::Tracks> {
  PixelVertexFinder() : VertexFinder(pixel::mostTrackHits) {}

  std::optional<std::uint32_t> preferredBatch() const override { return pixel::eventsInBatch; }
};
PENSTOCK_REGISTER(PixelVertexFinder, "Finds vertices along the beam by clustering, fitting and splitting pixel tracks");

// Of zip, for a central track of 1 GeV: from a line through the barrels, and from scattering in the first of them.
double usualZipVariance(std::span<const DetectorLayer> layers) {
  double weights = 0;
  double radii = 0;
  double squares = 0;
  double scattering = 0;
  int barrels = 0;
  for (const DetectorLayer& layer : layers) {
    if (!layer.isBarrel || layer.modules == 0) continue;
    const double weight = 1.0 / squared(layer.errorAlong);
    weights += weight;
    radii += weight * layer.position;
    squares += weight * layer.position * layer.position;
    const Helix outwards{{layer.position, 0, 0}, 1, 0, 0, 1, 0};
    if (barrels++ == 0) scattering = squared(layer.position) * Passage::through(layer, 0, outwards).angleVariance;
  }
  const double determinant = weights * squares - radii * radii;
  return scattering + (barrels > 1 && determinant > 0 ? squares / determinant : 0);
}

class TrackingVertexFinder : public VertexFinder<TrackFits> {
 public:
  TrackingVertexFinder() : VertexFinder(mostWholeTrackHits) {}

  void prepare(Setup& setup) override {
    beamVariance_ = squared(setup.get(setting_)[0].beam.width);
    usualError_ = static_cast<float>(std::sqrt(usualZipVariance(setup.get(layers_)) + beamVariance_));
  }

 private:
  VertexCuts cuts() const override {
    VertexCuts chosen = VertexFinder::cuts();
    chosen.maxTip = *maxTip_;
    chosen.beamVariance = beamVariance_;
    if (chosen.maxDistance == 0) chosen.maxDistance = std::max(usualMaxDistance, 4 * usualError_);
    if (chosen.maxSeedVariance == 0) chosen.maxSeedVariance = squared(std::max(usualMaxSeedError, 6 * usualError_));
    return chosen;
  }

  float beamVariance_ = 0;
  float usualError_ = 0;  // of a track's crossing
  Conditions<DetectorLayer> layers_{this, "geometry", "The detector's layers, for its resolution in z"};
  Conditions<DetectorSetting> setting_{this, "geometry", "Its beam"};
  Parameter<float> maxTip_{
      this, "max_tip", 0.01F,
      "Most |tip| of a track, with three times its error and the beam's width added in quadrature, cm", Range{0, 100}};
};
PENSTOCK_REGISTER(TrackingVertexFinder,
                  "Finds vertices along the beam from the fits of whole tracks, by the same method");

}  // namespace
}  // namespace penstock::tracking
