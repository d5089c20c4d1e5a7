#pragma once

// Hits and tracks in any detector. DataFormats/Detector.h has the tables that they refer to.

#include "Framework/Collection.h"

namespace penstock::tracking {

inline constexpr std::uint32_t mostEventHits = 1U << 24;
inline constexpr std::uint32_t mostWholeTrackHits = 32;

// In any order, and in their modules' frames, so that alignment can move them. `module` is a row of the detector's
// table, and `id` the user's name for the hit. An error of 0 stands for the module's.
PENSTOCK_COLLECTION(LocalHits, (std::uint64_t, id, ""), (std::uint32_t, module, ""), (float, u, "cm"), (float, v, "cm"),
                    (float, u_error, "cm"), (float, v_error, "cm"));

// The hits of volumes that the job leaves out.
PENSTOCK_COLLECTION(IgnoredHits, (std::uint64_t, id, ""));

// In the order of their first hits. Hits are listed from the inside out, then `noRow`; a layer gives several where its
// modules overlap. `holes` counts the live modules that the track crosses without a hit, between the beam and its last
// hit. `score` is the logarithm of the odds that the hits are one particle's and not a coincidence.
PENSTOCK_COLLECTION(WholeTracks, (Index<LocalHits>[mostWholeTrackHits], hits, ""), (std::uint8_t, hit_count, ""),
                    (std::uint8_t, layers, ""), (std::uint8_t, holes, ""), (std::uint8_t, pass, ""),
                    (float, score, ""));

// One for each hit.
PENSTOCK_COLLECTION(HitLinks, (Index<WholeTracks>, track, ""));

// One for each track: its helix at the closest approach to the beam line, which is (tip sin phi, -tip cos phi) from
// that line, at z = zip. `covariance` is the upper triangle, by rows, for (phi, tip, q_over_pt, cot_theta, zip). `chi2`
// is the total. A track that could not be fitted has zero throughout.
PENSTOCK_COLLECTION(TrackFits, (float, phi, "rad"), (float, tip, "cm"), (float, q_over_pt, "1/GeV"),
                    (float, cot_theta, ""), (float, zip, "cm"), (float, pt, "GeV"), (float, eta, ""), (float, chi2, ""),
                    (std::int32_t, ndof, ""), (float[15], covariance, ""));

}  // namespace penstock::tracking
