#include "Plugins/Spectro/Spots/Stamps.h"

#include <algorithm>

#include "Framework/Parallel.h"
#include "Framework/Vectorised.h"

namespace penstock::spectro {
namespace {

constexpr int mostStampSize = 2 * mostHalfSize + 1;

// What each Hermite function of one axis puts into each pixel.
struct Profiles {
  double values[mostHermiteDegree + 1][mostStampSize + 1];

  Profiles(int firstPixel, int pixels, double centre, double sigma, int degree) {
    for (int edge = 0; edge <= pixels; ++edge)
      hermiteIntegrals((firstPixel + edge - 0.5 - centre) / sigma, degree, &values[0][edge], mostStampSize + 1);
    for (int order = 0; order <= degree; ++order) {
      for (int pixel = 0; pixel < pixels; ++pixel)
        values[order][pixel] = values[order][pixel + 1] - values[order][pixel];
    }
  }
};

PENSTOCK_VECTORISED void renderStamp(const PsfFormat& psf, const double* quantities, Corner corner,
                                     double* __restrict stamp) {
  const int width = psf.stampWidth();
  const int height = psf.stampHeight();
  const Profiles across(corner.x, width, quantities[centreX], quantities[sigmaX], psf.degreeX);
  const Profiles along(corner.y, height, quantities[centreY], quantities[sigmaY], psf.degreeY);
  const double* amplitude = quantities + firstAmplitude;
  std::fill_n(stamp, width * height, 0.0);
  for (int orderY = 0; orderY <= psf.degreeY; ++orderY) {
    double mixed[mostStampSize];
    std::fill_n(mixed, width, 0.0);
    for (int orderX = 0; orderX <= psf.degreeX; ++orderX, ++amplitude) {
      for (int x = 0; x < width; ++x) mixed[x] += *amplitude * across.values[orderX][x];
    }
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) stamp[y * width + x] += along.values[orderY][y] * mixed[x];
    }
  }
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int pixel = 0; pixel < width * height; ++pixel) sum += stamp[pixel] > 0 ? stamp[pixel] : 0;
  const double scale = stampScale(sum);
  for (int pixel = 0; pixel < width * height; ++pixel)
    stamp[pixel] = scale > 0 && stamp[pixel] > 0 ? stamp[pixel] * scale : 0;
}

}  // namespace

void Stamps::render(const Spots& spots, int firstFibre, int fibres) {
  const Layout& layout = spots.layout;
  pixels_ = layout.psf.stampPixels();
  firstSpot_ = layout.spot(firstFibre, 0);
  values_.resize(layout.spot(fibres, 0) * pixels_);
  parallelFor(fibres, [&](std::size_t index) {
    const int fibre = firstFibre + static_cast<int>(index);
    std::vector<double> quantities(layout.psf.quantities());
    for (int spot = layout.spot(fibre, 0); spot < layout.spot(fibre + 1, 0); ++spot) {
      for (int which = 0; which < std::ssize(quantities); ++which)
        quantities[which] = layout.quantity(spots.coefficients.data(), spot, which);
      renderStamp(layout.psf, quantities.data(), spots.corners[spot], &values_[(spot - firstSpot_) * pixels_]);
    }
  });
}

}  // namespace penstock::spectro
