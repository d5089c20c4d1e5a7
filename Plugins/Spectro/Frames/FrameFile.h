#pragma once

// The files that gpu_specter's spex writes.

#include "Plugins/Spectro/Frames/ImageFile.h"

namespace penstock::spectro {

FitsFile encodeFrame(const Layout& layout, const ImageHeader& image, ConstView<SpectrumBins> bins,
                     ConstView<ResolutionBands> resolution, bool withPixmaskFraction);

FitsFile encodeModel(const ImageHeader& image, ConstView<ModelPixels> model);

}  // namespace penstock::spectro
