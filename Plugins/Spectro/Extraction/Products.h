#pragma once

#include "Framework/Agreement.h"

namespace penstock::spectro {

// An image, row by row. The weight is the inverse variance, and 0 for a masked pixel. Every value is finite.
PENSTOCK_COLLECTION(Pixels, (float, value, "electron"), (float, weight, "1/electron^2"));
// What single precision leaves out of Pixels. It is empty unless the file holds wider numbers.
PENSTOCK_COLLECTION(PixelRemainders, (float, value, "electron"), (float, weight, "1/electron^2"));

// Fibre by fibre, with the bins past the range that fill the last patch. The flux is significance / inverse_error.
PENSTOCK_COLLECTION(SpectrumBins, (double, significance, "sigma"), (double, inverse_error, "1/electron"),
                    (double, chi2pix, ""), (double, pixmask_fraction, ""));
PENSTOCK_AGREEMENT(SpectrumBins, .tolerances = {{.columns = {"significance"}, .absolute = 2e-5},
                                                {.columns = {"inverse_error"}, .relative = 1e-5},
                                                {.columns = {"chi2pix"}, .absolute = 1e-6, .relative = 1e-6},
                                                {.columns = {"pixmask_fraction"}, .absolute = 1e-6}});

// The band of each fibre's resolution matrix: by fibre, then diagonal, then solved bin.
PENSTOCK_COLLECTION(ResolutionBands, (float, value, ""));
PENSTOCK_AGREEMENT(ResolutionBands, .tolerances = {{.absolute = 2e-5, .relative = 1.2e-7}});

// How often each patch's equations proved singular: 0; 1 if they were then regularised; 2 if it was given up.
PENSTOCK_COLLECTION(PatchOutcomes, (std::uint32_t, failures, ""));

// Row by row, as large as the image.
PENSTOCK_COLLECTION(ModelPixels, (double, value, "electron"));
PENSTOCK_AGREEMENT(ModelPixels, .tolerances = {{.absolute = 2e-5, .relative = 1e-7}});

}  // namespace penstock::spectro
