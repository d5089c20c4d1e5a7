#pragma once

// An invented spectrograph and sky, for examples and tests that need no outside data.

#include "Framework/Buffer.h"
#include "Plugins/Spectro/Frames/ImageFile.h"

namespace penstock::spectro {

// What was put into each solved bin of each fibre.
PENSTOCK_COLLECTION(TrueFluxes, (double, flux, "electron"));

// Its fibres, bundles and spots have the sizes of DESI's. Its CCD is just large enough for the range.
struct Spectrograph {
  int fibres;
  WavelengthRange range;
  int halfWidth = 8;
  int halfHeight = 5;
  int hermiteDegree = 6;

  Psf psf() const;
  ImageSize ccd() const;
};

struct Exposure {
  ImageHeader header;
  Buffer<Pixels> pixels;
  Buffer<TrueFluxes> truth;
};

// Sky lines and stars in every fibre, photon and read noise, masked cosmic rays and a masked column.
Exposure simulate(const Spots& spots, ImageSize size, std::uint64_t seed);

}  // namespace penstock::spectro
