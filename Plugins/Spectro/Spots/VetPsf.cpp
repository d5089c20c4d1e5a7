#include "Plugins/Spectro/Spots/VetPsf.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Error.h"

namespace penstock::spectro {
namespace {

void checkFinite(const PsfFormat& psf, std::span<const double> coefficients, int fibre) {
  for (std::size_t index = psf.firstCoefficient(fibre, centreX); index < psf.firstCoefficient(fibre + 1, centreX);
       ++index) {
    if (std::isfinite(coefficients[index])) continue;
    const char* hdu = index < psf.firstCoefficient(fibre, centreY)  ? "XTRACE"
                      : index < psf.firstCoefficient(fibre, sigmaX) ? "YTRACE"
                                                                    : "PSF";
    throw Error(fmt::format(
        "the PSF's HDU {} has a coefficient for fibre {} that is not finite; mend it, or leave that bundle out", hdu,
        fibre));
  }
}

// 1 if most traces lie at higher columns than the one before, and otherwise -1.
int orderOfTraces(const PsfFormat& psf, const double* coefficients) {
  const auto columnOf = [&](int fibre) {
    return psf.evaluate(coefficients, fibre, centreX, (psf.shape.least + psf.shape.most) / 2);
  };
  int votes = 0;
  for (int fibre = 1; fibre < psf.fibres; ++fibre) {
    const double gap = columnOf(fibre) - columnOf(fibre - 1);
    votes += int{gap > 0} - int{gap < 0};
  }
  return votes >= 0 ? 1 : -1;
}

// Null if there is none. The series are smooth, so a few wavelengths of the frame tell. Beyond the PSF's own range they
// may take any value.
const char* faultOf(const Layout& layout, const double* coefficients, int fibre, int order) {
  constexpr int samples = 16;
  constexpr double leastSigma = 0.1;    // pixels; DESI's are near 1
  constexpr double mostAmplitude = 10;  // over GH-0-0; DESI's are near 0.2
  const PsfFormat& psf = layout.psf;
  const double span = psf.shape.most - psf.shape.least;
  double direction = 0;
  for (int sample = 0; sample <= samples; ++sample) {
    const double wavelength = std::clamp(layout.firstWavelength + layout.step * (layout.bins - 1) * sample / samples,
                                         psf.shape.least, psf.shape.most);
    const auto valueOf = [&](int quantity) { return psf.evaluate(coefficients, fibre, quantity, wavelength); };
    if (!(valueOf(sigmaX) >= leastSigma && valueOf(sigmaX) <= psf.stampWidth() / 2.0 && valueOf(sigmaY) >= leastSigma &&
          valueOf(sigmaY) <= psf.stampHeight() / 2.0)) {
      return "GHSIGX or GHSIGY is under 0.1 pixels, or over half the stamp";
    }
    const double limit = mostAmplitude * valueOf(firstAmplitude);
    for (int quantity = firstAmplitude; quantity < psf.quantities(); ++quantity) {
      if (!(std::fabs(valueOf(quantity)) < limit)) return "GH-0-0 is not positive, or is tiny beside another GH-i-j";
    }
    // The rows that the whole range would cover at this slope.
    constexpr double nudge = 1e-4;
    const double rows =
        (psf.evaluate(coefficients, fibre, centreY, wavelength + nudge * span) - valueOf(centreY)) / nudge;
    if (sample == 0) direction = std::copysign(1, rows);
    if (!(rows * direction >= psf.stampHeight())) return "its YTRACE stands still or turns";
    for (const int neighbour : {fibre - 1, fibre + 1}) {
      if (neighbour < 0 || neighbour >= psf.fibres) continue;
      const double gap = psf.evaluate(coefficients, neighbour, centreX, wavelength) - valueOf(centreX);
      if (gap * (neighbour - fibre) * order < 1)
        return "its XTRACE is within a pixel of its neighbour's, or on the wrong side of it";
    }
  }
  return nullptr;
}

}  // namespace

void vetPsf(Layout& layout, std::span<double> coefficients) {
  const PsfFormat& psf = layout.psf;
  const int order = orderOfTraces(psf, coefficients.data());
  for (int fibre = layout.firstFibre; fibre < layout.firstFibre + layout.fibres; ++fibre) {
    checkFinite(psf, coefficients, fibre);
    const char* fault = faultOf(layout, coefficients.data(), fibre, order);
    if (fault == nullptr) continue;
    if (layout.impossibleFibres++ == 0) layout.firstImpossibleFibre = fibre;
    if (layout.impossibleFibres == layout.fibres)
      throw Error(
          fmt::format("the PSF is impossible for every fibre that is asked for. For fibre {}, {}", fibre, fault));
    const std::size_t shape = psf.firstCoefficient(fibre, sigmaX);
    std::ranges::fill(coefficients.subspan(shape, psf.firstCoefficient(fibre + 1, centreX) - shape), 0.0);
    coefficients[shape] = coefficients[psf.firstCoefficient(fibre, sigmaY)] = 1;
  }
}

}  // namespace penstock::spectro
