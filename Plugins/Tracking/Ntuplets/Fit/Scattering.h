#pragma once

// Highland's formula for a pion: the variance that its direction gains in so many radiation lengths.

#include "Plugins/Tracking/Kalman/Approximations.h"

namespace penstock::tracking::ntuplets {

inline constexpr double highlandVariance = 0.0136 * 0.0136;  // GeV^2
inline constexpr double highlandLogWeight = 0.038;
inline constexpr float highestScatteredPt = 20;
inline constexpr float leastScatteringCosine = 0.05F;  // of the incidence on a module

template <class Number>
PENSTOCK_HOST_DEVICE Number scatteringInModule(float material, float logMaterial, Number inverseMomentum) {
  constexpr auto pionMassSquared = static_cast<Number>(0.0195);
  const Number factor = (1 + static_cast<Number>(highlandLogWeight) * logMaterial) * inverseMomentum;
  return static_cast<Number>(highlandVariance) * material * factor * factor *
         (1 + pionMassSquared * inverseMomentum * inverseMomentum);
}

// For material that is spread along the path. Its variance is scaled to suit short steps.
template <class Number>
PENSTOCK_HOST_DEVICE Number scatteringInGap(Number material, Number logMaterial, Number inverseMomentum) {
  const Number factor = (1 + static_cast<Number>(highlandLogWeight) * logMaterial) * inverseMomentum;
  return static_cast<Number>(0.7 * highlandVariance) * material * factor * factor;
}

}  // namespace penstock::tracking::ntuplets
