#pragma once

#include "Plugins/Spectro/Extraction/Formulas.h"
#include "Plugins/Spectro/Spots/DeviceStamps.h"

namespace penstock::spectro {

// One event of a batch. All of its events have the same spots, and so as many rows in each output.
struct DeviceFrame {
  std::uint32_t event;
  ImageSize size;
  ConstDeviceView<Pixels> pixels;
  ConstDeviceView<PixelRemainders> remainders;
  DeviceView<SpectrumBins> bins;
  DeviceView<ResolutionBands> resolution;
  DeviceView<PatchOutcomes> outcomes;
};

// Fills the outputs and their offsets. `patches` is the host's copy. The spots have passed checkOnImage.
void extract(Stream& stream, const DeviceSpots& spots, std::span<const Patch> patches,
             std::span<const DeviceFrame> frames, const FitOptions& options);

}  // namespace penstock::spectro
