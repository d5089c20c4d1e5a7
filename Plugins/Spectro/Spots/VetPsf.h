#pragma once

#include "Plugins/Spectro/Spots/Spots.h"

namespace penstock::spectro {

// Takes the light out of the spots of each fibre whose PSF no spectrograph can have, and counts those in the layout.
// Throws Error if that leaves no fibre, or if a coefficient is not finite.
void vetPsf(Layout& layout, std::span<double> coefficients);

}  // namespace penstock::spectro
