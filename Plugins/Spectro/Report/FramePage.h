#pragma once

#include "Plugins/Spectro/Frames/ImageFile.h"

namespace penstock::spectro {

inline constexpr const char* pageKind = "Spectra of ";

// An HTML page with a few spectra, and the image beside the model and the residual.
std::string drawFrame(const Spots& spots, const ImageHeader& header, ConstView<Pixels> pixels,
                      ConstView<SpectrumBins> bins, ConstView<ModelPixels> model);

}  // namespace penstock::spectro
