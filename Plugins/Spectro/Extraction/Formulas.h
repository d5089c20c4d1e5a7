#pragma once

// What the CPU and the GPU share.

#include <cmath>

#include "Plugins/Spectro/Extraction/Products.h"
#include "Plugins/Spectro/Spots/Spots.h"

namespace penstock::spectro {

struct ImageSize {
  int width;
  int height;

  PENSTOCK_HOST_DEVICE std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
  PENSTOCK_HOST_DEVICE std::size_t at(int x, int y) const { return static_cast<std::size_t>(y) * width + x; }
};

struct Image {
  ImageSize size;
  ConstView<Pixels> pixels;
  ConstView<PixelRemainders> remainders;

  PENSTOCK_HOST_DEVICE double value(int x, int y) const {
    return double{pixels.value[size.at(x, y)]} + (remainders.size == 0 ? 0 : remainders.value[size.at(x, y)]);
  }
  PENSTOCK_HOST_DEVICE double weight(int x, int y) const {
    return double{pixels.weight[size.at(x, y)]} + (remainders.size == 0 ? 0 : remainders.weight[size.at(x, y)]);
  }
};

struct Spectra {
  View<SpectrumBins> bins;
  View<ResolutionBands> resolution;
  View<PatchOutcomes> outcomes;
};

PENSTOCK_HOST_DEVICE inline std::size_t binRow(const Layout& layout, int fibre, int bin) {
  return static_cast<std::size_t>(fibre) * layout.solvedBins() + bin;
}
PENSTOCK_HOST_DEVICE inline std::size_t resolutionRow(const Layout& layout, int fibre, int diagonal, int bin) {
  return binRow(layout, fibre * layout.diagonals() + diagonal, bin);
}

// In electrons per bin.
PENSTOCK_HOST_DEVICE inline double fluxOf(ConstView<SpectrumBins> bins, std::size_t row) {
  return bins.inverse_error[row] == 0 ? 0 : bins.significance[row] / bins.inverse_error[row];
}

struct FitOptions {
  double regularisation;
  double psfError;

  // A patch with singular equations gets a second attempt.
  static constexpr unsigned attempts = 2;
  PENSTOCK_HOST_DEVICE double regularisationFor(unsigned attempt) const {
    return attempt > 0 && regularisation == 0 ? 1e-4 : regularisation;
  }
};

// What is added to the diagonal for an unknown whose spot has this weight. It holds masked and cut-off spots near 0.
PENSTOCK_HOST_DEVICE inline double damping(double weight, double largestWeight, double regularisation) {
  const double threshold = 1e-4 * largestWeight;
  const double alpha = weight < threshold ? threshold - weight : regularisation;
  return alpha * alpha + 1e-15;
}

PENSTOCK_HOST_DEVICE inline double pixelChi2(double value, double weight, double model, double psfError) {
  const double residual = value - model;
  const double modelError = psfError * model;
  return residual * residual * weight / (1 + weight * modelError * modelError);
}

// From the parts of a spot that lie on pixels without and with weight. A spot with no light is wholly masked too.
PENSTOCK_HOST_DEVICE inline double maskedShareOf(double masked, double used) { return used > 0 ? masked : 1; }

// The Newton-Schulz iteration X <- X (constant + slope X^T X) takes the singular values of X to 1. Knowing how low they
// can be, each step is scaled to raise the lowest as far as possible.
struct PolarStep {
  double constant;
  double slope;
};

class PolarSchedule {
 public:
  // The squares of the singular values lie between these bounds.
  PENSTOCK_HOST_DEVICE PolarSchedule(double leastSquare, double mostSquare)
      : lowest_(fmax(sqrt(leastSquare / mostSquare), 1e-12)), scale_(1 / sqrt(mostSquare)) {}

  PENSTOCK_HOST_DEVICE PolarStep next() {
    const double stretch = sqrt(3 / (1 + lowest_ + lowest_ * lowest_));
    const double factor = stretch * scale_;
    lowest_ *= stretch * (1.5 - 0.5 * stretch * stretch * lowest_ * lowest_);
    scale_ = 1;
    return {1.5 * factor, -0.5 * factor * factor * factor};
  }
  PENSTOCK_HOST_DEVICE bool isDone() const { return lowest_ > 1 - 1e-11; }

 private:
  double lowest_;
  double scale_;
};

}  // namespace penstock::spectro
