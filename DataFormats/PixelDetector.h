#pragma once

// The fixed shape of the CMS Phase-1 pixel detector and of its readout.

#include <cstdint>

#include "Framework/Portable.h"

namespace penstock::pixel {

inline constexpr std::uint32_t moduleCount = 1856;
inline constexpr std::uint32_t moduleRows = 160;
inline constexpr std::uint32_t moduleColumns = 416;
inline constexpr std::uint32_t rocRows = 80;
inline constexpr std::uint32_t rocColumns = 52;
inline constexpr std::uint32_t rocsPerModule = 16;

// So many events at pile-up 50 fill a large GPU, when a few batches run at once.
inline constexpr std::uint32_t eventsInBatch = 64;

// Barrel layers 1 to 4, then disks 1 to 3 at +z, then at -z.
inline constexpr std::uint32_t layerCount = 10;
inline constexpr std::uint32_t barrelLayerCount = 4;

// For `layerCount`, one past the last module.
PENSTOCK_HOST_DEVICE constexpr std::uint32_t firstModuleOf(std::uint32_t layer) {
  constexpr std::uint32_t firstDiskModule = 1184;
  constexpr std::uint32_t modulesPerDisk = 112;
  if (layer >= barrelLayerCount) return firstDiskModule + modulesPerDisk * (layer - barrelLayerCount);
  return layer == 0 ? 0 : layer == 1 ? 96 : layer == 2 ? 320 : 672;
}

PENSTOCK_HOST_DEVICE constexpr std::uint32_t layerOf(std::uint32_t module) {
  std::uint32_t layer = 0;
  for (std::uint32_t next = 1; next < layerCount; ++next) layer += module >= firstModuleOf(next) ? 1 : 0;
  return layer;
}

// A FED is a readout board. Its links and the readout chips (ROCs) on a link count from 1.
inline constexpr std::uint32_t firstFed = 1200;
inline constexpr std::uint32_t fedCount = 150;
inline constexpr std::uint32_t linksPerFed = 48;
inline constexpr std::uint32_t rocsPerLink = 8;
inline constexpr std::uint32_t cablingEntries = fedCount * linksPerFed * rocsPerLink + 1;

PENSTOCK_HOST_DEVICE constexpr std::uint32_t cablingEntry(std::uint32_t fed, std::uint32_t link, std::uint32_t roc) {
  return ((fed - firstFed) * linksPerFed + link - 1) * rocsPerLink + roc;
}

}  // namespace penstock::pixel
