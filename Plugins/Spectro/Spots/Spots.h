#pragma once

// What follows from a PSF and a wavelength grid alone: where each spot lies, and how the frame is cut into patches.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "Plugins/Spectro/Spots/Psf.h"

namespace penstock::spectro {

struct WavelengthRange {
  double least;
  double most;
  double step;

  bool operator==(const WavelengthRange&) const = default;
};

struct Patching {
  int firstFibre = 0;
  int fibres = 500;
  int bundleSize = 25;
  int subbundles = 5;
  int coreBins = 50;
  int padding = 12;
  double pixelPadding = 0.8;
};

// Fibres count from `firstFibre` everywhere but in the PSF. Grid points count from the first padding bin.
struct Layout {
  PsfFormat psf;
  WavelengthRange range;     // of the frame
  double barycentricFactor;  // the frame's wavelengths over those in the spectrograph
  double firstWavelength;    // in the spectrograph, as `step` and `wavelength` are
  double step;
  int bins;
  int firstFibre;
  int fibres;
  int bundleSize;
  int coreFibres;
  int coreBins;
  int padding;
  int patchesPerSubbundle;
  int impossibleFibres = 0;  // whose spots have been emptied
  int firstImpossibleFibre = 0;

  // Rounded as by numpy's arange, so that the same bins lie in a band as for desispec.
  double frameWavelength(int bin) const { return range.least + bin * ((range.least + range.step) - range.least); }

  // With those past the range that fill the last patch.
  PENSTOCK_HOST_DEVICE int solvedBins() const { return patchesPerSubbundle * coreBins; }
  PENSTOCK_HOST_DEVICE int gridPoints() const { return solvedBins() + 2 * padding; }
  PENSTOCK_HOST_DEVICE int patchBins() const { return coreBins + 2 * padding; }
  PENSTOCK_HOST_DEVICE int diagonals() const { return psf.stampHeight(); }
  PENSTOCK_HOST_DEVICE double wavelength(int bin) const { return firstWavelength + bin * step; }
  PENSTOCK_HOST_DEVICE int spot(int fibre, int gridPoint) const { return fibre * gridPoints() + gridPoint; }
  PENSTOCK_HOST_DEVICE double quantity(const double* coefficients, int spotNumber, int which) const {
    return psf.evaluate(coefficients, firstFibre + spotNumber / gridPoints(), which,
                        wavelength(spotNumber % gridPoints() - padding));
  }
};

// The first pixel of a spot's stamp.
struct alignas(8) Corner {
  std::int32_t x;
  std::int32_t y;
};

// The pixels from (left, bottom) up to, but not including, (right, top).
struct Box {
  int left;
  int right;
  int bottom;
  int top;

  PENSTOCK_HOST_DEVICE int width() const { return right - left; }
  PENSTOCK_HOST_DEVICE int height() const { return top - bottom; }
  PENSTOCK_HOST_DEVICE bool hasRow(int row) const { return row >= bottom && row < top; }
};

// The smallest that holds both.
Box joined(const Box& one, const Box& other);

// Its unknowns are ordered by bin, then by fibre, which makes the normal equations banded.
struct Patch {
  int firstFibre;  // with the neighbours
  int fibres;
  int firstCoreFibre;
  int firstBin;  // of the core, which is also the grid point at which the padding starts
  Box box;
  int bandwidth;  // no two unknowns that are further apart overlap

  PENSTOCK_HOST_DEVICE int unknowns(const Layout& layout) const { return fibres * layout.patchBins(); }
  PENSTOCK_HOST_DEVICE int spot(const Layout& layout, int unknown) const {
    return layout.spot(firstFibre + unknown % fibres, firstBin + unknown / fibres);
  }
  PENSTOCK_HOST_DEVICE bool fitsRows(int imageRows) const { return box.bottom >= 0 && box.top <= imageRows; }
};

// Patches are ordered by subbundle, then by bin.
struct Spots {
  Layout layout;
  std::span<const double> coefficients;
  std::span<const Corner> corners;
  std::span<const Patch> patches;
};

struct SpotTables {
  Layout layout;
  std::vector<double> coefficients;
  std::vector<Corner> corners;
  std::vector<Patch> patches;

  Spots view() const { return {layout, coefficients, corners, patches}; }
};

// These throw UsageError.
void check(const WavelengthRange& range);
void check(const Patching& patching);

// With no range, it takes that of the PSF's table. A fibre whose PSF is impossible gets spots with no light.
SpotTables locateSpots(Psf psf, std::optional<WavelengthRange> range, const Patching& patching,
                       double barycentricFactor = 1);

// Throws Error if a patch leaves the image sideways or is too large to solve, or if none lies within its rows.
void checkOnImage(const Spots& spots, int width, int height);

}  // namespace penstock::spectro
