#pragma once

// fitted = K weights + offsets and projected = Kᵀ fitted, for a block of rows of the kernel K, which is never stored.

#include "Framework/Batch.h"
#include "Framework/WorkQueue.h"
#include "Plugins/Linalg/Dense/MatrixView.h"
#include "Plugins/Linalg/Ridge/Products.h"

namespace penstock::linalg {

// A matrix in device memory. Only a kernel knows where a table is, so one in a table has an offset in place of its
// data.
struct DeviceMatrix {
  MatrixView view{};
  DeviceTable<std::byte> table{};
  std::size_t offset = 0;
};

struct KernelOperands {
  Arithmetic arithmetic;
  DeviceMatrix scales;  // a FeatureScale in each row
  DeviceMatrix points;
  DeviceMatrix centres;
  DeviceMatrix weights;   // empty for zeros
  const double* offsets;  // null for zeros
  std::int64_t targets;
  double* fitted;
  double* projected;  // null to leave it out
};

void kernelProductsOnDevice(Stream& stream, const KernelOperands& operands);

// Fills some lines, from `firstLine` on, of the lower triangle of the centres' kernel, with `shift` added to its
// diagonal.
void fillLowerOnDevice(const WorkQueue& queue, const DeviceMatrix& centres, const DeviceMatrix& scales, double shift,
                       const MatrixView& lines, std::int64_t firstLine);

}  // namespace penstock::linalg
