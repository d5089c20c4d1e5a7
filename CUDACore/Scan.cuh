#pragma once

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_scan.cuh>

#include "CUDACore/Launch.h"

namespace penstock::gpu {
namespace detail {

template <class T>
struct ZeroPadded {
  const T* values;
  DeviceRows rows;

  __host__ __device__ T operator()(std::uint32_t row) const { return row < rows.size() ? values[row] : T{0}; }
};

}  // namespace detail

// Returns scratch in which element i is the sum of the values before row i, for i up to and including rows.size().
// CUB takes its count from the host, so the scan runs over the room. Integers only: their sum has no order.
template <std::integral T>
T* exclusiveSum(Stream& stream, DeviceRows rows, const T* values) {
  const std::size_t count = std::size_t{rows.room} + 1;
  T* sums = stream.scratch<T>(count);
  const auto padded =
      thrust::make_transform_iterator(thrust::counting_iterator<std::uint32_t>(0), detail::ZeroPadded<T>{values, rows});
  std::size_t bytes = 0;
  check(cub::DeviceScan::ExclusiveSum(nullptr, bytes, padded, sums, count, streamOf(stream)), "sizing a scan");
  check(cub::DeviceScan::ExclusiveSum(stream.scratch<std::byte>(bytes), bytes, padded, sums, count, streamOf(stream)),
        "launching a scan");
  return sums;
}

}  // namespace penstock::gpu
