#pragma once

#include "CUDACore/Launch.h"
#include "Plugins/Linalg/Columns/Systems.h"

namespace penstock::linalg {

enum class ColumnMethod : std::uint8_t { Thomas, CyclicReduction };

inline constexpr int largestBlockSize = 1024;
constexpr bool isBlockSize(std::int64_t threads) {
  return threads >= 0 && threads <= largestBlockSize && threads % 32 == 0;
}

struct ColumnKernel {
  ColumnMethod method = ColumnMethod::Thomas;
  int blockSize = 0;  // threads, a multiple of 32; 0 chooses
  // If it is set, only the device knows the columns, and `systems.columns` is their bound.
  DeviceRows liveColumns{};
};

#if PENSTOCK_WITH_CUDA

// Queues one kernel on the current device, and needs no memory. Cyclic reduction is for tridiagonal systems.
template <class Real>
void solveColumnsOnDevice(cudaStream_t stream, const BandedSystems<Real>& systems, const ColumnKernel& kernel);

// Gives the columns that the solver leaves alone their right-hand side as the solution.
template <class Real>
void copyMaskedColumns(cudaStream_t stream, const BandedSystems<Real>& systems, DeviceRows liveColumns);

#endif

}  // namespace penstock::linalg
