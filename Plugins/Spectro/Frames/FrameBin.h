#pragma once

#include <limits>

#include "Plugins/Spectro/Extraction/Formulas.h"

namespace penstock::spectro {

inline bool isFiniteAsFloat(double value) { return std::fabs(value) <= std::numeric_limits<float>::max(); }

// One bin as a frame has it. If any of its numbers would not be finite there, it counts as not solved.
struct FrameBin {
  double flux;  // per Angstrom
  double ivar;
  double chi2pix;
  double maskedShare;

  FrameBin(const Layout& layout, ConstView<SpectrumBins> bins, std::size_t row)
      : flux(fluxOf(bins, row) / layout.step),
        ivar(bins.inverse_error[row] * bins.inverse_error[row] * (layout.step * layout.step)),
        chi2pix(bins.chi2pix[row]),
        maskedShare(bins.pixmask_fraction[row]) {
    if (!isFiniteAsFloat(flux) || !isFiniteAsFloat(ivar) || !isFiniteAsFloat(chi2pix)) flux = ivar = chi2pix = 0;
  }

  bool isSolved() const { return ivar != 0; }
  // The far wings of a spot measure its neighbours, not itself.
  bool hasData() const { return isSolved() && maskedShare < 0.999; }

  // The bits of desispec's specmask.
  unsigned desispecMask() const {
    constexpr unsigned someBadPix = 1;
    constexpr unsigned allBadPix = 2;
    constexpr unsigned bad2dFit = 128;
    constexpr unsigned noData = 256;
    return (maskedShare > 0.5 ? someBadPix : 0) | (maskedShare == 1 ? allBadPix : 0) | (chi2pix > 100 ? bad2dFit : 0) |
           (isSolved() ? 0 : noData);
  }
};

}  // namespace penstock::spectro
