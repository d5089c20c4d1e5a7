#include "Plugins/Spectro/Spots/SpotPorts.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace penstock::spectro {

Patching SpotsOutput::patching() const {
  const Patching chosen{.firstFibre = *firstFibre_,
                        .fibres = *fibres_,
                        .bundleSize = *bundleSize_,
                        .subbundles = *subbundles_,
                        .coreBins = *coreBins_,
                        .padding = *padding_ + static_cast<int>(*padding_ * *morePadding_),
                        .pixelPadding = *pixelPadding_};
  check(chosen);
  return chosen;
}

std::string SpotsOutput::keys(const std::vector<double>& range) const {
  return fmt::format(
      "wavelengths = {}\nspecmin = {}, nspec = {}, bundlesize = {}, nsubbundles = {}\n"
      "nwavestep = {}, padding = {}, pixpad_frac = {}\n",
      range, *firstFibre_, *fibres_, *bundleSize_, *subbundles_, *coreBins_, patching().padding, *pixelPadding_);
}

void SpotsOutput::publish(Setup& setup, SpotTables tables) const {
  setup.publish(layout_, {tables.layout});
  setup.publish(coefficients_, std::move(tables.coefficients));
  setup.publish(corners_, std::move(tables.corners));
  setup.publish(patches_, std::move(tables.patches));
}

WavelengthRange rangeOf(const std::vector<double>& numbers) {
  if (numbers.size() != 3) {
    throw UsageError(
        fmt::format("a wavelength range is three numbers (least, most and step), but one has {}", numbers.size()));
  }
  const WavelengthRange range{numbers[0], numbers[1], numbers[2]};
  check(range);
  return range;
}

}  // namespace penstock::spectro
