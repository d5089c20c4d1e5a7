#pragma once

// The table SCORES of desispec's frames: three figures for each spectrum, over a fixed band of its camera.

#include "Plugins/Spectro/Extraction/Formulas.h"
#include "Plugins/Spectro/Fits/FitsWriter.h"

namespace penstock::spectro {

// False if no bin lies in the band.
bool canBeScored(const Layout& layout);
void addScores(FitsWriter& writer, const Layout& layout, ConstView<SpectrumBins> bins);

}  // namespace penstock::spectro
