#pragma once

#include "Framework/Collection.h"

namespace penstock::pixel {

// `weight` is one over the variance of z. Row i of `by_sum_pt2` names the vertex with the i-th least sum_pt2, so its
// last row names the primary vertex.
PENSTOCK_COLLECTION(Vertices, (float, z, "cm"), (float, weight, "1/cm^2"), (float, chi2, ""), (std::int32_t, ndof, ""),
                    (float, sum_pt2, "GeV^2"), (Index<Vertices>, by_sum_pt2, ""));

// One for each track.
PENSTOCK_COLLECTION(TrackLinks, (Index<Vertices>, vertex, ""));

}  // namespace penstock::pixel
