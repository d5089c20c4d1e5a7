#include <bit>

#include "Framework/Error.h"
#include "Plugins/Linalg/Columns/CyclicReduction.cuh"
#include "Plugins/Linalg/Columns/SolveOnDevice.h"
#include "Plugins/Linalg/Columns/Thomas.cuh"

namespace penstock::linalg {
namespace {

constexpr int threadsInWarp = 32;
constexpr int defaultColumnThreads = 128;

template <class... Parameters, class... Arguments>
void launchColumns(cudaStream_t stream, std::int64_t blocks, int threads, std::size_t sharedBytes,
                   void (*kernel)(Parameters...), const Arguments&... arguments) {
  if (blocks > std::numeric_limits<int>::max()) throw Error("there are too many columns for one call; split them");
  cudaLaunchConfig_t config{
      static_cast<unsigned>(blocks), static_cast<unsigned>(threads), sharedBytes, stream, nullptr, 0};
  gpu::check(cudaLaunchKernelEx(&config, kernel, arguments...), "launching the column solver");
}

template <class Real>
bool isPackedLike(const BandedSystems<Real>& systems, const ThomasShape& shape) {
  std::uintptr_t addresses = 0;
  const Real* const arrays[] = {systems.secondLower, systems.lower,         systems.diagonal, systems.upper,
                                systems.secondUpper, systems.rightHandSide, systems.solution};
  for (const Real* array : arrays) addresses |= reinterpret_cast<std::uintptr_t>(array);
  const auto isDense = [&](const ColumnStrides& strides) {
    return strides.level == 1 && strides.column == shape.pitch;
  };
  return addresses % sizeof(uint4) == 0 && systems.groupColumns == 0 && shape.pitch == systems.levels &&
         shape.words % wordsInVector<Real> == 0 && isDense(systems.bandStrides) && isDense(systems.vectorStrides);
}

// Several small blocks on a multiprocessor let one's arithmetic overlap another's copies.
template <class Real>
void launchThomas(cudaStream_t stream, const BandedSystems<Real>& systems, const ColumnKernel& choice) {
  constexpr int sharedWithoutAsking = (48 << 10) - 128;  // less the kernel's own
  constexpr int threadsForColumn = 4;                    // all of them copy
  const auto kernel = systems.isPentadiagonal() ? solveByThomas<Real, true> : solveByThomas<Real, false>;
  const int threads = choice.blockSize > 0 ? choice.blockSize : defaultColumnThreads;
  ThomasShape shape{};
  shape.pitch = systems.levels | 1;
  const int columnBytes = (systems.isPentadiagonal() ? 6 : 4) * shape.pitch * static_cast<int>(sizeof(Real));
  const int mostColumns = std::max(threadsInWarp, threads / threadsForColumn);
  shape.columns = std::bit_floor<unsigned>(std::clamp(sharedWithoutAsking / columnBytes, 1, mostColumns));
  shape.words = shape.columns * shape.pitch;
  shape.isPacked = isPackedLike(systems, shape);
  if (columnBytes > sharedWithoutAsking) {
    constexpr int largestColumn = 6 * (mostLevels + 1) * sizeof(Real);
    gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, largestColumn),
               "asking for shared memory");
  }
  launchColumns(stream, (systems.columns + shape.columns - 1) / shape.columns, threads, shape.columns * columnBytes,
                kernel, systems, choice.liveColumns, shape);
}

template <class Real>
void launchCyclicReduction(cudaStream_t stream, const BandedSystems<Real>& systems, const ColumnKernel& choice) {
  const int threads = std::max(choice.blockSize > 0 ? choice.blockSize : defaultColumnThreads,
                               (systems.levels + threadsInWarp - 1) / threadsInWarp * threadsInWarp);
  const int columns = threads / systems.levels;
  launchColumns(stream, (systems.columns + columns - 1) / columns, threads,
                threads * (sizeof(ReducedRow<Real>) + sizeof(int)), solveByCyclicReduction<Real>, systems,
                choice.liveColumns);
}

template <class Real>
__global__ void copyMasked(BandedSystems<Real> systems, DeviceRows live) {
  const std::int64_t column = gpu::firstItem();
  if (column >= live.size() || systems.isActive(column)) return;
  for (int level = 0; level < systems.levels; ++level) {
    const std::int64_t word = systems.startOf(column, systems.vectorStrides) + level * systems.vectorStrides.level;
    systems.solution[word] = systems.rightHandSide[word];
  }
}

}  // namespace

template <class Real>
void copyMaskedColumns(cudaStream_t stream, const BandedSystems<Real>& systems, DeviceRows liveColumns) {
  launchColumns(stream, gpu::blocksFor(systems.columns, defaultColumnThreads), defaultColumnThreads, 0,
                copyMasked<Real>, systems, liveColumns);
}

template <class Real>
void solveColumnsOnDevice(cudaStream_t stream, const BandedSystems<Real>& systems, const ColumnKernel& kernel) {
  if (systems.columns == 0) return;
  if (kernel.method == ColumnMethod::Thomas) return launchThomas(stream, systems, kernel);
  launchCyclicReduction(stream, systems, kernel);
}

template void copyMaskedColumns(cudaStream_t, const BandedSystems<float>&, DeviceRows);
template void copyMaskedColumns(cudaStream_t, const BandedSystems<double>&, DeviceRows);
template void solveColumnsOnDevice(cudaStream_t, const BandedSystems<float>&, const ColumnKernel&);
template void solveColumnsOnDevice(cudaStream_t, const BandedSystems<double>&, const ColumnKernel&);

}  // namespace penstock::linalg
