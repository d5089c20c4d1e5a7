#pragma once

// Both products are one sum, K(own, others) weights, with the roles of the points and the centres exchanged.
// A kernel's block has some of its own points, and blockIdx.y is a slice of the others.

#include "Plugins/Linalg/Ridge/KernelProducts.h"

namespace penstock::linalg {

// Scratch for a list of points is filled up to a multiple of this, and a slice is one too.
inline constexpr unsigned pointPadding = 256;

inline __device__ double entryAt(const DeviceMatrix& matrix, std::int64_t row, std::int64_t column) {
  const MatrixView& view = matrix.view;
  const std::byte* data = matrix.table.address != nullptr ? matrix.table.data() + matrix.offset : view.data;
  const std::int64_t word = view.order == Order::ByRow ? row * view.leading + column : column * view.leading + row;
  return view.precision == Precision::Float32 ? reinterpret_cast<const float*>(data)[word]
                                              : reinterpret_cast<const double*>(data)[word];
}

template <class Real>
struct Sweep {
  std::uint32_t paddedOwn;
  std::uint32_t paddedOthers;
  std::uint32_t sliceLength;
  const Real* weights;  // [target][other], with zeros in the padding
  double* sums;         // [slice][target][own]; they may cancel, so they are in float64

  __device__ std::uint32_t sliceStart() const { return blockIdx.y * sliceLength; }
  __device__ std::uint32_t sliceEnd() const { return min(sliceStart() + sliceLength, paddedOthers); }

  // `lanes` neighbouring threads each have a part of the sum.
  template <int lanes, int targets>
  __device__ void store(std::uint32_t own, int target, double part) const {
#pragma unroll
    for (int distance = 1; distance < lanes; distance *= 2) part += __shfl_xor_sync(~0U, part, distance);
    if (threadIdx.x % lanes == 0) sums[(std::size_t{blockIdx.y} * targets + target) * paddedOwn + own] = part;
  }
};

}  // namespace penstock::linalg
