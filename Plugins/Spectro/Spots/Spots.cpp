#include "Plugins/Spectro/Spots/Spots.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "Framework/Error.h"
#include "Plugins/Spectro/Spots/VetPsf.h"

namespace penstock::spectro {
namespace {

constexpr double defaultStep = 0.8;
constexpr int mostPatchBins = 4096;
constexpr int mostBundleSize = 1024;
constexpr double mostSpots = 1 << 25;
constexpr double mostStampValues = 1 << 29;
constexpr double mostBandValues = 1 << 27;

double binsOf(const WavelengthRange& range) {
  return std::ceil((range.most + 0.5 * range.step - range.least) / range.step);
}

Layout layOut(const PsfFormat& psf, const WavelengthRange& range, const Patching& patching, double barycentricFactor) {
  if (patching.fibres > psf.fibres - patching.firstFibre) {
    throw Error(fmt::format("{} fibres from number {} are asked for, but the PSF has {}; lower nspec or specmin",
                            patching.fibres, patching.firstFibre, psf.fibres));
  }
  const double bins = binsOf(range);
  const double gridPoints = bins + patching.coreBins + 2 * patching.padding;
  if (gridPoints * patching.fibres > mostSpots) {
    throw Error(fmt::format("{} fibres of {} bins make more than {} spots; take a wider step or fewer fibres",
                            patching.fibres, bins, mostSpots));
  }
  if (gridPoints * patching.bundleSize * psf.stampPixels() > mostStampValues) {
    throw Error(fmt::format(
        "the spots of a bundle, {} fibres of {} bins, need more than 4 GiB; take a wider step or a smaller bundlesize",
        patching.bundleSize, bins));
  }
  return {.psf = psf,
          .range = range,
          .barycentricFactor = barycentricFactor,
          .firstWavelength = range.least / barycentricFactor,
          .step = range.step / barycentricFactor,
          .bins = static_cast<int>(bins),
          .firstFibre = patching.firstFibre,
          .fibres = patching.fibres,
          .bundleSize = patching.bundleSize,
          .coreFibres = patching.bundleSize / patching.subbundles,
          .coreBins = patching.coreBins,
          .padding = patching.padding,
          .patchesPerSubbundle = static_cast<int>(std::ceil(bins / patching.coreBins))};
}

// Far outside its range a trace takes any value. It then only has to stay off the image.
std::int32_t nearestPixel(double position) {
  constexpr double far = 1 << 28;
  return static_cast<std::int32_t>(std::floor(std::fabs(position) < far ? position + 0.5 : -far));
}

std::vector<Corner> cornersOf(const Layout& layout, const double* coefficients) {
  const PsfFormat& psf = layout.psf;
  std::vector<Corner> corners(layout.spot(layout.fibres, 0));
  for (int fibre = 0; fibre < layout.fibres; ++fibre) {
    const double* x = coefficients + psf.firstCoefficient(layout.firstFibre + fibre, centreX);
    const double* y = coefficients + psf.firstCoefficient(layout.firstFibre + fibre, centreY);
    for (int point = 0; point < layout.gridPoints(); ++point) {
      const double wavelength = layout.wavelength(point - layout.padding);
      corners[layout.spot(fibre, point)] = {nearestPixel(psf.traceX.evaluate(x, wavelength)) - psf.halfWidth,
                                            nearestPixel(psf.traceY.evaluate(y, wavelength)) - psf.halfHeight};
    }
  }
  return corners;
}

constexpr Box noPixels{std::numeric_limits<int>::max(), std::numeric_limits<int>::min(),
                       std::numeric_limits<int>::max(), std::numeric_limits<int>::min()};

Box coverOf(std::span<const Corner> corners, const PsfFormat& psf) {
  Box box = noPixels;
  for (const Corner corner : corners)
    box = joined(box, {corner.x, corner.x + psf.stampWidth(), corner.y, corner.y + psf.stampHeight()});
  return box;
}

// The most bins by which a spot of `later` can follow one of `earlier` and share a row with it; at least `lag`.
// Rows may rise or fall with the wavelength. For a trace that turns, it is an upper bound.
int longestLag(std::span<const Corner> earlier, std::span<const Corner> later, int stampHeight, int lag) {
  const int direction = later.back().y >= later.front().y ? 1 : -1;
  const auto isExceeded = [&] {
    int furthest = std::numeric_limits<int>::min();
    for (int bin = lag + 1; bin < std::ssize(later); ++bin) {
      furthest = std::max(furthest, direction * earlier[bin - lag - 1].y);
      if (direction * later[bin].y < furthest + stampHeight) return true;
    }
    return false;
  };
  while (isExceeded()) ++lag;
  return lag;
}

void measure(Patch& patch, const Layout& layout, std::span<const Corner> corners, double pixelPadding) {
  const auto cornersOfFibre = [&](int fibre) {
    return corners.subspan(layout.spot(patch.firstFibre + fibre, patch.firstBin), layout.patchBins());
  };
  std::vector<Box> covers;
  Box all = noPixels;
  Box core = noPixels;
  for (int fibre = 0; fibre < patch.fibres; ++fibre) {
    covers.push_back(coverOf(cornersOfFibre(fibre), layout.psf));
    all = joined(all, covers.back());
    core = joined(core, coverOf(cornersOfFibre(fibre).subspan(layout.padding, layout.coreBins), layout.psf));
  }
  // The rounding of these products decides rows, so they keep the form that gpu_specter gives them.
  const double below = (core.bottom - all.bottom) * (1 - pixelPadding);
  const double above = (all.top - core.top) * pixelPadding;
  patch.box = {all.left, all.right, all.bottom + static_cast<int>(below),
               all.bottom + static_cast<int>((core.top - all.bottom) + above)};

  for (int one = 0; one < patch.fibres; ++one) {
    for (int other = 0; other < patch.fibres; ++other) {
      if (covers[one].right <= covers[other].left || covers[other].right <= covers[one].left) continue;
      const int covered = std::max(0, patch.bandwidth - (other - one)) / patch.fibres;
      const int lag = longestLag(cornersOfFibre(one), cornersOfFibre(other), layout.psf.stampHeight(), covered);
      patch.bandwidth = std::max(patch.bandwidth, lag * patch.fibres + other - one);
    }
  }
}

std::vector<Patch> patchesOf(const Layout& layout, std::span<const Corner> corners, double pixelPadding) {
  std::vector<Patch> patches;
  for (int core = 0; core < layout.fibres; core += layout.coreFibres) {
    const int bundle = core - core % layout.bundleSize;
    const int first = std::max(bundle, core - 1);
    const int end = std::min(bundle + layout.bundleSize, core + layout.coreFibres + 1);
    for (int bin = 0; bin < layout.bins; bin += layout.coreBins) {
      patches.push_back({first, end - first, core, bin, {}, 0});
      measure(patches.back(), layout, corners, pixelPadding);
    }
  }
  return patches;
}

}  // namespace

Box joined(const Box& one, const Box& other) {
  return {std::min(one.left, other.left), std::max(one.right, other.right), std::min(one.bottom, other.bottom),
          std::max(one.top, other.top)};
}

void check(const WavelengthRange& range) {
  if (std::isfinite(range.least + range.most + range.step) && range.step > 0 && range.least <= range.most) return;
  throw UsageError(fmt::format("the wavelength range {},{},{} must be MIN,MAX,STEP with MIN <= MAX and STEP > 0",
                               range.least, range.most, range.step));
}

void check(const Patching& patching) {
  const auto needMultiple = [](const char* name, int value, const char* unitName, int unit) {
    if (value % unit == 0) return;
    throw UsageError(fmt::format("{} ({}) must be a multiple of {} ({})", name, value, unitName, unit));
  };
  needMultiple("bundlesize", patching.bundleSize, "nsubbundles", patching.subbundles);
  needMultiple("nspec", patching.fibres, "bundlesize", patching.bundleSize);
  needMultiple("specmin", patching.firstFibre, "bundlesize", patching.bundleSize);
  if (patching.bundleSize > mostBundleSize) {
    throw UsageError(fmt::format("bundlesize is {}, and at most {} is possible", patching.bundleSize, mostBundleSize));
  }
  if (const int bins = patching.coreBins + 2 * patching.padding; bins > mostPatchBins) {
    throw UsageError(
        fmt::format("a patch would have {} bins with its padding, and at most {} are possible; lower "
                    "nwavestep or wavepad",
                    bins, mostPatchBins));
  }
}

SpotTables locateSpots(Psf psf, std::optional<WavelengthRange> range, const Patching& patching,
                       double barycentricFactor) {
  if (!range) range = {psf.format.shape.least, psf.format.shape.most, defaultStep};
  check(*range);
  check(patching);
  SpotTables tables{layOut(psf.format, *range, patching, barycentricFactor), std::move(psf.coefficients), {}, {}};
  vetPsf(tables.layout, tables.coefficients);
  tables.corners = cornersOf(tables.layout, tables.coefficients.data());
  tables.patches = patchesOf(tables.layout, tables.corners, patching.pixelPadding);
  return tables;
}

void checkOnImage(const Spots& spots, int width, int height) {
  const Layout& layout = spots.layout;
  bool anyFits = false;
  for (const Patch& patch : spots.patches) {
    if (!patch.fitsRows(height)) continue;
    anyFits = true;
    if (static_cast<double>(patch.unknowns(layout)) * patch.bandwidth > mostBandValues)
      throw Error("the equations of one patch need more than 1 GiB; raise nsubbundles or the step, or lower nwavestep");
    if (patch.box.left >= 0 && patch.box.right <= width) continue;
    const int fibre = layout.firstFibre + patch.firstFibre;
    throw Error(
        fmt::format("fibres {} to {} at {:g} Angstrom cover the columns {} to {}, but the image has {}; check "
                    "that the PSF and the wavelength range belong to this camera",
                    fibre, fibre + patch.fibres - 1, layout.wavelength(patch.firstBin), patch.box.left,
                    patch.box.right - 1, width));
  }
  if (anyFits) return;
  throw Error(fmt::format(
      "the wavelength range is off the CCD: no patch lies within the image's {} rows. With their padding the patches "
      "span {:g} to {:g} Angstrom, and the PSF is for {:g} to {:g}",
      height, layout.wavelength(-layout.padding), layout.wavelength(layout.solvedBins() + layout.padding - 1),
      layout.psf.shape.least, layout.psf.shape.most));
}

}  // namespace penstock::spectro
