#pragma once

// One event's tracks and vertices beside its truth, whichever finder and detector they are from.

#include <array>
#include <optional>
#include <vector>

#include "DataFormats/Detector.h"
#include "DataFormats/TrackTruth.h"
#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"

namespace penstock::tracking::performance {

struct JudgedTrack {
  std::array<float, 5> parameters;  // in the order of the covariance
  std::array<float, 5> variances;
  float pt;
  float eta;
  std::vector<std::int32_t> hits;
  std::int32_t particle;
  std::int32_t vertex;

  // `Fitted` is Tracks or TrackFits.
  template <class Fitted, std::size_t length>
  JudgedTrack(ConstView<Fitted> fits, std::size_t row, const std::int32_t (&itsHits)[length], std::int32_t itsParticle,
              std::int32_t itsVertex)
      : parameters{fits.phi[row], fits.tip[row], fits.q_over_pt[row], fits.cot_theta[row], fits.zip[row]},
        pt(fits.pt[row]),
        eta(fits.eta[row]),
        particle(itsParticle),
        vertex(itsVertex) {
    for (std::uint32_t index = 0; index < variances.size(); ++index)
      variances[index] = fits.covariance[row][pixel::varianceIndex(index)];
    for (std::size_t index = 0; index < length && itsHits[index] != noRow; ++index) hits.push_back(itsHits[index]);
  }
};

struct JudgedEvent {
  ConstView<Collisions> collisions;
  ConstView<TrueParticles> particles;
  Vector beam;
  std::size_t hits = 0;
  std::vector<JudgedTrack> tracks{};
  std::optional<ConstView<pixel::Vertices>> vertices{};

  // These are known only for the pixel simulation.
  std::size_t digis = 0;
  std::size_t tuplets = 0;
  std::vector<std::array<float, 2>> hitPulls{};

  // For each vertex, the collision that made more than half of its tracks, or `noRow`.
  std::vector<std::int32_t> collisionsOfVertices() const;
};

}  // namespace penstock::tracking::performance
