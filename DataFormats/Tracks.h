#pragma once

#include "DataFormats/Hits.h"
#include "Framework/Collection.h"

namespace penstock::pixel {

inline constexpr std::uint32_t mostTrackHits = 5;

// The values of the `quality` column. Only loose tracks are for physics.
inline constexpr std::uint8_t badTrack = 0;
inline constexpr std::uint8_t duplicateTrack = 1;
inline constexpr std::uint8_t looseTrack = 2;

// Every n-tuplet. Hits are listed from the inside out, then `noRow`. A track that was not fitted has zero for each
// fitted value. `covariance` is the upper triangle, by rows, for (phi, tip, q_over_pt, cot_theta, zip).
PENSTOCK_COLLECTION(Tracks, (Index<Hits>[mostTrackHits], hits, ""), (std::uint8_t, quality, ""), (float, phi, "rad"),
                    (float, tip, "cm"), (float, q_over_pt, "1/GeV"), (float, cot_theta, ""), (float, zip, "cm"),
                    (float, pt, "GeV"), (float, eta, ""), (float, chi2, ""), (float[15], covariance, ""));

// Where the variance of the i-th parameter is in `covariance`.
PENSTOCK_HOST_DEVICE constexpr std::uint32_t varianceIndex(std::uint32_t parameter) {
  return parameter * (11 - parameter) / 2;
}

}  // namespace penstock::pixel
