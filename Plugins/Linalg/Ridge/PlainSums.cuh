#pragma once

// The kernel from differences of coordinates, which is accurate wherever the points lie.

#include "Plugins/Linalg/Ridge/Sweep.cuh"

namespace penstock::linalg {

// A block has a square patch of the kernel at a time, and each thread `patchShare` squared entries of it.
inline constexpr unsigned patchEdge = 64;
inline constexpr unsigned patchShare = 4;
inline constexpr unsigned threadsAlongPatch = patchEdge / patchShare;
inline constexpr unsigned patchThreads = threadsAlongPatch * threadsAlongPatch;

// Where in the patch a thread's entries are.
inline __device__ unsigned patchRow(unsigned row) { return row * threadsAlongPatch + threadIdx.x / threadsAlongPatch; }
inline __device__ unsigned patchColumn(unsigned column) {
  return column * threadsAlongPatch + threadIdx.x % threadsAlongPatch;
}

// The whole block calls it. A point past the end of its list has zeros for coordinates.
template <class Real>
__device__ __forceinline__ void formPatch(const DeviceMatrix& scales, const DeviceMatrix& own, std::uint32_t ownStart,
                                          const DeviceMatrix& others, std::uint32_t otherStart,
                                          Real (&kernel)[patchShare][patchShare]) {
  constexpr unsigned featuresAtOnce = 16;
  __shared__ Real ownFeatures[featuresAtOnce][patchEdge + 1];
  __shared__ Real otherFeatures[featuresAtOnce][patchEdge + 1];
  __shared__ Real scale[featuresAtOnce];
  Real squares[patchShare][patchShare] = {};
  for (std::uint32_t first = 0; first < scales.view.rows; first += featuresAtOnce) {
    const unsigned features = min(featuresAtOnce, static_cast<unsigned>(scales.view.rows) - first);
    __syncthreads();
    for (unsigned item = threadIdx.x; item < patchEdge * features; item += patchThreads) {
      const unsigned point = item / features;
      const unsigned feature = item % features;
      const auto coordinate = [&](const DeviceMatrix& list, std::uint32_t start) {
        return static_cast<Real>(start + point < list.view.rows ? entryAt(list, start + point, first + feature) : 0);
      };
      ownFeatures[feature][point] = coordinate(own, ownStart);
      otherFeatures[feature][point] = coordinate(others, otherStart);
    }
    if (threadIdx.x < features) scale[threadIdx.x] = static_cast<Real>(entryAt(scales, first + threadIdx.x, 1));
    __syncthreads();
    for (unsigned feature = 0; feature < features; ++feature) {
#pragma unroll
      for (unsigned entry = 0; entry < patchShare * patchShare; ++entry) {
        const Real distance = (ownFeatures[feature][patchRow(entry / patchShare)] -
                               otherFeatures[feature][patchColumn(entry % patchShare)]) *
                              scale[feature];
        squares[entry / patchShare][entry % patchShare] += distance * distance;
      }
    }
  }
#pragma unroll
  for (unsigned entry = 0; entry < patchShare * patchShare; ++entry)
    kernel[entry / patchShare][entry % patchShare] = exp2(-squares[entry / patchShare][entry % patchShare]);
}

template <class Real, int targets>
__global__ void __launch_bounds__(patchThreads, 2)
    sumPlainly(DeviceMatrix scales, DeviceMatrix own, DeviceMatrix others, Sweep<Real> sweep) {
  double sums[patchShare][targets] = {};
  for (std::uint32_t start = sweep.sliceStart(); start < sweep.sliceEnd(); start += patchEdge) {
    Real kernel[patchShare][patchShare];
    formPatch(scales, own, blockIdx.x * patchEdge, others, start, kernel);
#pragma unroll
    for (unsigned item = 0; item < patchShare * targets; ++item) {
      const Real* weights = sweep.weights + item % targets * sweep.paddedOthers + start;
      Real sum = 0;
#pragma unroll
      for (unsigned column = 0; column < patchShare; ++column)
        sum += kernel[item / targets][column] * __ldg(weights + patchColumn(column));
      sums[item / targets][item % targets] += sum;
    }
  }
#pragma unroll
  for (unsigned item = 0; item < patchShare * targets; ++item) {
    sweep.template store<threadsAlongPatch, targets>(blockIdx.x * patchEdge + patchRow(item / targets), item % targets,
                                                     sums[item / targets][item % targets]);
  }
}

// As fillLowerOnDevice. The kernel is symmetric, so a line of either order is a row of the patch.
template <class Real>
__global__ void __launch_bounds__(patchThreads)
    fillLower(DeviceMatrix centres, DeviceMatrix scales, double shift, MatrixView lines, std::uint32_t firstLine) {
  const bool byColumn = lines.order == Order::ByColumn;
  const std::uint32_t lineStart = firstLine + blockIdx.y * patchEdge;
  const std::uint32_t wordStart = blockIdx.x * patchEdge;
  if (byColumn ? wordStart + patchEdge <= lineStart : lineStart + patchEdge <= wordStart) return;
  Real kernel[patchShare][patchShare];
  formPatch(scales, centres, lineStart, centres, wordStart, kernel);
#pragma unroll
  for (unsigned entry = 0; entry < patchShare * patchShare; ++entry) {
    const std::uint32_t line = lineStart + patchRow(entry / patchShare);
    const std::uint32_t word = wordStart + patchColumn(entry % patchShare);
    const bool exists = line - firstLine < (byColumn ? lines.columns : lines.rows) && word < centres.view.rows;
    if (!exists || (byColumn ? word < line : word > line)) continue;
    reinterpret_cast<Real*>(lines.data)[(line - firstLine) * lines.leading + word] =
        word == line ? static_cast<Real>(1 + shift) : kernel[entry / patchShare][entry % patchShare];
  }
}

}  // namespace penstock::linalg
