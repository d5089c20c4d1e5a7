#pragma once

// Loads and stores of small records in a GPU's global memory. Left to itself, the compiler often takes an instruction
// for each member, and each of those costs as much as 16 bytes do if the lanes' addresses are scattered.

#include <bit>
#include <cstdint>
#include <type_traits>

#include "Framework/Portable.h"

namespace penstock::gpu {

#ifdef __CUDACC__

namespace detail {

template <class T>
struct Pieces {
  static_assert(alignof(T) >= 2, "give the record an alignas of 2, 4, 8 or 16");
  using Narrow = std::conditional_t<alignof(T) == 4, std::uint32_t, std::uint16_t>;
  using Piece = std::conditional_t<alignof(T) >= 16, uint4, std::conditional_t<alignof(T) == 8, uint2, Narrow>>;
  static constexpr std::size_t count = sizeof(T) / sizeof(Piece);

  Piece at[count];
};

}  // namespace detail

// Unlike readOnly, the compiler cannot put it off until after a later store.
template <class T>
__device__ T loadWhole(const T& record) {
  detail::Pieces<T> pieces;
  for (std::size_t index = 0; index < pieces.count; ++index)
    pieces.at[index] = __ldca(reinterpret_cast<const detail::Pieces<T>&>(record).at + index);
  return std::bit_cast<T>(pieces);
}

template <class T>
__device__ void storeWhole(T& record, const std::type_identity_t<T>& value) {
  const auto pieces = std::bit_cast<detail::Pieces<T>>(value);
  for (std::size_t index = 0; index < pieces.count; ++index)
    __stwb(reinterpret_cast<detail::Pieces<T>&>(record).at + index, pieces.at[index]);
}

// Asks for it in the L2 cache, and does not wait.
template <class T>
__device__ void prefetch(const T& record) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(&record));
}

#endif

#ifdef __CUDA_ARCH__

// For what no thread of this kernel writes. The pieces that are not used are not loaded.
template <class T>
PENSTOCK_HOST_DEVICE T readOnly(const T& record) {
  detail::Pieces<T> pieces;
  for (std::size_t index = 0; index < pieces.count; ++index)
    pieces.at[index] = __ldg(reinterpret_cast<const detail::Pieces<T>&>(record).at + index);
  return std::bit_cast<T>(pieces);
}

#else

template <class T>
PENSTOCK_HOST_DEVICE const T& readOnly(const T& record) {
  return record;
}

#endif

}  // namespace penstock::gpu
