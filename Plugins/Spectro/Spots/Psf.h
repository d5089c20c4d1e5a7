#pragma once

// A Gauss-Hermite point-spread function, and the formulas that the CPU and the GPU share to evaluate it.

#include <cmath>
#include <cstddef>
#include <vector>

#include "Framework/Portable.h"

namespace penstock::spectro {

inline constexpr int mostHermiteDegree = 20;
inline constexpr int mostHalfSize = 24;

// How a quantity depends on the wavelength.
struct LegendreSeries {
  int terms;
  double least;  // the wavelength that is mapped to -1
  double most;

  PENSTOCK_HOST_DEVICE double evaluate(const double* coefficients, double wavelength) const {
    const double t = 2 * (wavelength - least) / (most - least) - 1;
    double earlier = 0;
    double polynomial = 1;
    double sum = coefficients[0];
    for (int degree = 1; degree < terms; ++degree) {
      const double next = ((2 * degree - 1) * t * polynomial - (degree - 1) * earlier) * (1.0 / degree);
      earlier = polynomial;
      polynomial = next;
      sum += coefficients[degree] * polynomial;
    }
    return sum;
  }
};

// The quantities that describe one spot. The Hermite amplitude (i, j) is `firstAmplitude + j * (degreeX + 1) + i`.
enum SpotQuantity : int { centreX, centreY, sigmaX, sigmaY, firstAmplitude };

// All of a PSF but its coefficients. Those lie fibre by fibre, and within a fibre quantity by quantity.
struct PsfFormat {
  int fibres;
  int halfWidth;
  int halfHeight;
  int degreeX;
  int degreeY;
  LegendreSeries traceX;
  LegendreSeries traceY;
  LegendreSeries shape;
  double error;    // the fraction by which the model may be off
  char camera[8];  // empty if the file does not say

  PENSTOCK_HOST_DEVICE int stampWidth() const { return 2 * halfWidth + 1; }
  PENSTOCK_HOST_DEVICE int stampHeight() const { return 2 * halfHeight + 1; }
  PENSTOCK_HOST_DEVICE int stampPixels() const { return stampWidth() * stampHeight(); }
  PENSTOCK_HOST_DEVICE int quantities() const { return firstAmplitude + (degreeX + 1) * (degreeY + 1); }

  PENSTOCK_HOST_DEVICE std::size_t firstCoefficient(int fibre, int quantity) const {
    const std::size_t traces = traceX.terms + traceY.terms;
    const std::size_t start = fibre * (traces + static_cast<std::size_t>(quantities() - sigmaX) * shape.terms);
    if (quantity < sigmaX) return start + (quantity == centreX ? 0 : traceX.terms);
    return start + traces + static_cast<std::size_t>(quantity - sigmaX) * shape.terms;
  }

  PENSTOCK_HOST_DEVICE double evaluate(const double* coefficients, int fibre, int quantity, double wavelength) const {
    const LegendreSeries series = quantity == centreX ? traceX : quantity == centreY ? traceY : shape;
    return series.evaluate(coefficients + firstCoefficient(fibre, quantity), wavelength);
  }
};

struct Psf {
  PsfFormat format;
  std::vector<double> coefficients;
};

// The antiderivatives at `u` of a unit Gaussian times each Hermite polynomial up to `degree`, `stride` apart.
PENSTOCK_HOST_DEVICE inline void hermiteIntegrals(double u, int degree, double* integrals, int stride) {
  constexpr double rootOfHalf = 0.70710678118654752440;
  constexpr double gaussianPeak = 0.39894228040143267794;
  integrals[0] = 0.5 * erf(u * rootOfHalf);
  double earlier = 0;
  double current = -gaussianPeak * exp(-0.5 * u * u);
  for (int order = 1; order <= degree; ++order) {
    integrals[order * stride] = current;
    const double next = u * current - (order - 1) * earlier;
    earlier = current;
    current = next;
  }
}

// What normalises a stamp. One with no light, as a broken fit can give, stays empty and its bin unmeasured.
PENSTOCK_HOST_DEVICE inline double stampScale(double sum) { return sum > 1e-300 && sum < 1e300 ? 1 / sum : 0; }

}  // namespace penstock::spectro
