#pragma once

#include "Plugins/Spectro/Extraction/Formulas.h"

namespace penstock::spectro {

// The image that these fluxes would make: electrons for each solved bin of each fibre. Light off the image is lost.
void project(const Spots& spots, std::span<const double> fluxes, ImageSize size, std::span<double> image);

}  // namespace penstock::spectro
