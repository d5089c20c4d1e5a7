#include <bit>
#include <numeric>

#include "Framework/Error.h"
#include "Plugins/Linalg/Columns/CyclicReduction.cuh"
#include "Plugins/Linalg/Columns/SolveOnDevice.h"
#include "Plugins/Linalg/Columns/StagedThomas.cuh"
#include "Plugins/Linalg/Columns/StreamedThomas.cuh"

namespace penstock::linalg {
namespace {

constexpr int threadsInWarp = gpu::warpLanes;
constexpr int defaultColumnThreads = 128;
// Of shared memory for a block, less a kernel's own: what it gets without asking, and what every card can give.
constexpr std::size_t sharedWithoutAsking = (48 << 10) - 128;
constexpr std::size_t mostSharedBytes = (64 << 10) - 128;

unsigned blocksForColumns(std::int64_t columns, int inBlock) {
  if (columns / inBlock >= std::numeric_limits<int>::max())
    throw Error("there are too many columns for one call; split them");
  return gpu::blocksFor(columns, inBlock);
}

template <class Kernel>
void allowSharedMemory(Kernel* kernel, std::size_t bytes) {
  if (bytes <= sharedWithoutAsking) return;
  gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, mostSharedBytes),
             "asking for shared memory");
}

template <class Real>
inline constexpr int wordsInVector = sizeof(uint4) / sizeof(Real);

// The most of a block's columns, a power of two, that can be copied as one piece; or 0.
template <class Real>
int pieceColumnsOf(const BandedSystems<Real>& systems, const StagedShape& shape) {
  const bool isContiguous = shape.pitch == systems.levels && systems.bandStrides.column == systems.levels &&
                            systems.vectorStrides.column == systems.levels;
  const int columns = isContiguous ? std::gcd(shape.columns, systems.groupColumns) : 1;
  const auto steps = [&](const ColumnStrides& strides) { return (columns * strides.column) | strides.group; };
  std::uintptr_t bytes =
      ((columns * systems.levels) | steps(systems.bandStrides) | steps(systems.vectorStrides)) * sizeof(Real);
  const Real* const arrays[] = {systems.secondLower, systems.lower,         systems.diagonal, systems.upper,
                                systems.secondUpper, systems.rightHandSide, systems.solution};
  for (const Real* array : arrays) bytes |= reinterpret_cast<std::uintptr_t>(array);
  return bytes % sizeof(uint4) == 0 ? columns : 0;
}

// Several small blocks on a multiprocessor let one's arithmetic overlap another's copies.
template <class Real, bool penta>
void launchStagedThomas(cudaStream_t stream, const BandedSystems<Real>& systems, const ColumnKernel& choice) {
  constexpr int threadsForColumn = 4;  // all of them copy
  constexpr int vector = wordsInVector<Real>;
  // An odd number of accesses for each column keeps the threads in different banks.
  const bool takesVectors = systems.levels % vector == 0;
  const auto kernel = takesVectors ? solveByStagedThomas<Real, penta, vector> : solveByStagedThomas<Real, penta, 1>;
  const int threads = choice.blockSize > 0 ? choice.blockSize : defaultColumnThreads;
  StagedShape shape{};
  shape.pitch = takesVectors ? systems.levels | vector : systems.levels;
  const std::size_t columnBytes = sizeof(Real) * (penta ? 6 : 4) * shape.pitch;
  const int mostColumns = std::max(threadsInWarp, threads / threadsForColumn);
  shape.columns = std::bit_floor<unsigned>(std::clamp<int>(sharedWithoutAsking / columnBytes, 1, mostColumns));
  shape.pieceColumns = pieceColumnsOf(systems, shape);
  shape.pieces = shape.pieceColumns > 0 ? shape.columns / shape.pieceColumns : 0;
  allowSharedMemory(kernel, shape.columns * columnBytes);
  gpu::launch(stream, {blocksForColumns(systems.columns, shape.columns), dim3(threads), shape.columns * columnBytes},
              kernel, systems, choice.liveColumns, shape);
}

template <class Real, bool penta>
void launchThomas(cudaStream_t stream, const BandedSystems<Real>& systems, const ColumnKernel& choice) {
  if (systems.bandStrides.level == 1 && systems.vectorStrides.level == 1) {
    return launchStagedThomas<Real, penta>(stream, systems, choice);
  }
  const std::size_t columnBytes = sizeof(Real) * streamedWords<penta>(systems.levels);
  const int fitting = std::bit_floor(mostSharedBytes / columnBytes);
  const int columns = std::min({choice.blockSize > 0 ? choice.blockSize : threadsInWarp, mostStreamedColumns, fitting});
  allowSharedMemory(solveByStreamedThomas<Real, penta>, columns * columnBytes);
  gpu::launch(stream, {blocksForColumns(systems.columns, columns), dim3(columns), columns * columnBytes},
              solveByStreamedThomas<Real, penta>, systems, choice.liveColumns);
}

template <class Real>
void launchCyclicReduction(cudaStream_t stream, const BandedSystems<Real>& systems, const ColumnKernel& choice) {
  const int threads = std::max(choice.blockSize > 0 ? choice.blockSize : defaultColumnThreads,
                               (systems.levels + threadsInWarp - 1) / threadsInWarp * threadsInWarp);
  const int columns = threads / systems.levels;
  gpu::launch(
      stream,
      {blocksForColumns(systems.columns, columns), dim3(threads), threads * (sizeof(ReducedRow<Real>) + sizeof(int))},
      solveByCyclicReduction<Real>, systems, choice.liveColumns);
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
  gpu::launch(stream, {blocksForColumns(systems.columns, defaultColumnThreads), defaultColumnThreads}, copyMasked<Real>,
              systems, liveColumns);
}

template <class Real>
void solveColumnsOnDevice(cudaStream_t stream, const BandedSystems<Real>& systems, const ColumnKernel& kernel) {
  if (systems.columns == 0) return;
  if (kernel.method == ColumnMethod::CyclicReduction) return launchCyclicReduction(stream, systems, kernel);
  (systems.isPentadiagonal() ? launchThomas<Real, true> : launchThomas<Real, false>)(stream, systems, kernel);
}

template void copyMaskedColumns(cudaStream_t, const BandedSystems<float>&, DeviceRows);
template void copyMaskedColumns(cudaStream_t, const BandedSystems<double>&, DeviceRows);
template void solveColumnsOnDevice(cudaStream_t, const BandedSystems<float>&, const ColumnKernel&);
template void solveColumnsOnDevice(cudaStream_t, const BandedSystems<double>&, const ColumnKernel&);

}  // namespace penstock::linalg
