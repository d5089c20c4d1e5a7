#pragma once

// The spots as conditions: how a source offers them, and how a module reads them.

#include "Framework/Module.h"
#include "Plugins/Spectro/Spots/DeviceStamps.h"

namespace penstock::spectro {

class SpotsOutput {
 public:
  explicit SpotsOutput(Component* owner) : owner_(owner) {}

  // Throws UsageError if the keys contradict one another.
  Patching patching() const;
  // For ImageOrigin::keys.
  std::string keys(const std::vector<double>& range) const;
  void publish(Setup& setup, SpotTables tables) const;

 private:
  static constexpr Patching standard{};
  static constexpr Range positive{1, 1 << 20};

  Component* owner_;
  Parameter<int> firstFibre_{owner_, "specmin", standard.firstFibre, "First fibre", Range{0, positive.most}};
  Parameter<int> fibres_{owner_, "nspec", standard.fibres, "Number of fibres", positive};
  Parameter<int> bundleSize_{owner_, "bundlesize", standard.bundleSize, "Fibres in a bundle", positive};
  Parameter<int> subbundles_{owner_, "nsubbundles", standard.subbundles, "Parts that a bundle is solved in", positive};
  Parameter<int> coreBins_{owner_, "nwavestep", standard.coreBins, "Bins that are kept of each patch", positive};
  Parameter<int> padding_{owner_, "wavepad", 10, "Bins that pad a patch at each end", Range{0, positive.most}};
  Parameter<double> morePadding_{owner_, "wavepad_frac", 0.2, "Fraction of wavepad that is added to it", Range{0, 100}};
  Parameter<double> pixelPadding_{owner_, "pixpad_frac", standard.pixelPadding,
                                  "Share of the padding's pixel rows that is used", Range{0, 1}};

  ConditionsOutput<Layout> layout_{owner_, "layout", "The PSF's sizes, the wavelength grid and the patches' sizes"};
  ConditionsOutput<double> coefficients_{owner_, "psf_coefficients", "The spots' shapes, as Legendre series"};
  ConditionsOutput<Corner> corners_{owner_, "corners", "Where each spot lies"};
  ConditionsOutput<Patch> patches_{owner_, "patches", "The fibres, bins and pixels of each patch"};
};

class SpotsInput {
 public:
  explicit SpotsInput(Component* owner) : owner_(owner) {}

  Spots get(const Event& event) const {
    return {event.get(layout_).front(), event.get(coefficients_), event.get(corners_), event.get(patches_)};
  }
  DeviceSpots get(const Batch& batch) const {
    return {batch.event(0).get(layout_).front(), batch.get(coefficients_), batch.get(corners_), batch.get(patches_)};
  }

 private:
  Component* owner_;
  Conditions<Layout> layout_{owner_, "layout", "The PSF's sizes, the wavelength grid and the patches' sizes"};
  Conditions<double> coefficients_{owner_, "psf_coefficients", "The spots' shapes"};
  Conditions<Corner> corners_{owner_, "corners", "Where each spot lies"};
  Conditions<Patch> patches_{owner_, "patches", "The fibres, bins and pixels of each patch"};
};

// From the value of a key or a flag: least, most and step.
WavelengthRange rangeOf(const std::vector<double>& numbers);

}  // namespace penstock::spectro
