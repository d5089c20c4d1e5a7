#pragma once

#include "Plugins/Spectro/Extraction/Formulas.h"
#include "Plugins/Spectro/Spots/DeviceStamps.h"

namespace penstock::spectro {

// For each event of a batch, the image that its spectra would make. Fills `models` and its offsets.
void project(Stream& stream, const DeviceSpots& spots, ConstDeviceView<SpectrumBins> bins,
             std::span<const ImageSize> sizes, DeviceView<ModelPixels> models);

}  // namespace penstock::spectro
