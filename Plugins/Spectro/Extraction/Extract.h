#pragma once

#include "Plugins/Spectro/Extraction/Formulas.h"

namespace penstock::spectro {

// Fills all of `spectra`, on the job's threads. The spots have passed checkOnImage.
void extract(const Spots& spots, const Image& image, const FitOptions& options, const Spectra& spectra);

}  // namespace penstock::spectro
