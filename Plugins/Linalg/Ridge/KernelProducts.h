#pragma once

// fitted = K weights + offsets and projected = Kᵀ fitted, for a block of rows of the kernel K, which is never stored.

#include <span>

#include "Framework/Batch.h"
#include "Plugins/Linalg/Ridge/Products.h"

namespace penstock::linalg {

void kernelProductsOnHost(const KernelShape& shape, ConstView<PointRows> rows,
                          std::span<const CentreCoordinate> centres, std::span<const CentreWeight> weights,
                          View<KernelSums> fitted, View<KernelSums> projected);

struct KernelProductViews {
  KernelShape shape;
  ConstDeviceView<PointRows> rows;
  DeviceTable<CentreCoordinate> centres;
  DeviceTable<CentreWeight> weights;
  DeviceView<KernelSums> fitted;
  DeviceView<KernelSums> projected;
};

// Writes the offsets of both results too.
void kernelProductsOnDevice(const Stream& stream, const KernelProductViews& views);

}  // namespace penstock::linalg
