#pragma once

#include <cub/device/device_radix_sort.cuh>

#include "CUDACore/Launch.h"

namespace penstock::gpu {
namespace detail {

template <class Key>
__global__ void padKeys(DeviceRows rows, const Key* keys, Key* padded, std::uint32_t* rowNumbers) {
  const std::uint32_t row = firstItem();
  if (row >= rows.room) return;
  padded[row] = row < rows.size() ? keys[row] : static_cast<Key>(~Key{0});
  rowNumbers[row] = row;
}

}  // namespace detail

// Returns scratch that lists the batch's rows by increasing key, and equal keys by row.
// To sort within each event, put the event in the key's high bits. Only the lowest `keyBits` count.
template <std::unsigned_integral Key>
std::uint32_t* sortedRows(Stream& stream, DeviceRows rows, const Key* keys, int keyBits = 8 * sizeof(Key)) {
  cub::DoubleBuffer<Key> sortKeys(stream.scratch<Key>(rows.room), stream.scratch<Key>(rows.room));
  cub::DoubleBuffer<std::uint32_t> order(stream.scratch<std::uint32_t>(rows.room),
                                         stream.scratch<std::uint32_t>(rows.room));
  constexpr unsigned threads = 256;
  launch(stream, {blocksFor(rows.room, threads), threads}, detail::padKeys<Key>, rows, keys, sortKeys.Current(),
         order.Current());
  std::size_t bytes = 0;
  check(cub::DeviceRadixSort::SortPairs(nullptr, bytes, sortKeys, order, rows.room, 0, keyBits, streamOf(stream)),
        "sizing a sort");
  check(cub::DeviceRadixSort::SortPairs(stream.scratch<std::byte>(bytes), bytes, sortKeys, order, rows.room, 0, keyBits,
                                        streamOf(stream)),
        "launching a sort");
  return order.Current();
}

}  // namespace penstock::gpu
