#pragma once

// Empty in a build without CUDA.

#include "CUDACore/Launch.h"

#if PENSTOCK_WITH_CUDA

#include <cub/block/block_scan.cuh>

#include "CUDACore/Block.cuh"

namespace penstock::gpu {
namespace detail {

inline constexpr unsigned selectingThreads = 512;
inline constexpr unsigned copyingThreads = 256;
inline constexpr unsigned rowsForCopyingBlock = 1024;

struct Selection {
  std::uint32_t* rows;    // in the batch; an event's list starts where its rows do
  std::uint32_t* counts;  // by event
};

template <class Keeps>
__global__ void __launch_bounds__(selectingThreads) listRows(DeviceRows from, Keeps keeps, Selection selection) {
  using Scan = cub::BlockScan<std::uint32_t, selectingThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const std::uint32_t event = blockIdx.x;
  if (event >= from.events()) return;
  const std::uint32_t first = from.begin(event);
  const std::uint32_t size = from.end(event) - first;
  std::uint32_t count = 0;
  for (std::uint32_t tile = 0; tile < size; tile += selectingThreads) {
    const std::uint32_t row = tile + threadIdx.x;
    const std::uint32_t isKept = row < size && keeps(event, row) ? 1 : 0;
    std::uint32_t before = 0;
    std::uint32_t inTile = 0;
    Scan(storage).ExclusiveSum(isKept, before, inTile);
    if (isKept != 0) selection.rows[first + count + before] = first + row;
    count += inTile;
    __syncthreads();
  }
  if (threadIdx.x == 0) selection.counts[event] = count;
}

// A thread for each number, so that the stores are contiguous.
struct ColumnGather {
  template <class Row>
  __device__ void operator()(const Row* from, Row* to) const {
    using Number = std::remove_all_extents_t<Row>;
    constexpr std::size_t width = sizeof(Row) / sizeof(Number);
    constexpr unsigned atOnce = width > 1 ? 4 : 2;
    const std::size_t items = count * width;
    const std::uint32_t step = gridDim.y * copyingThreads;
    for (std::size_t first = blockIdx.y * copyingThreads + threadIdx.x; first < items; first += atOnce * step) {
      Number numbers[atOnce];  // so that their loads wait side by side
      for (unsigned index = 0; index < atOnce; ++index) {
        const std::size_t item = min(first + index * step, items - 1);
        numbers[index] = reinterpret_cast<const Number*>(from + rows[item / width])[item % width];
      }
      for (unsigned index = 0; index < atOnce; ++index) {
        if (first + index * step < items) reinterpret_cast<Number*>(to)[first + index * step] = numbers[index];
      }
    }
  }

  const std::uint32_t* rows;
  std::uint32_t count;
};

template <Collection T>
__global__ void __launch_bounds__(copyingThreads)
    copyListedRows(ConstDeviceView<T> from, Selection selection, DeviceView<T> to, DeviceRoom room) {
  const std::uint32_t event = blockIdx.x;
  const std::uint32_t events = eventsForBlock(from);
  if (event >= events) return;
  const auto before = static_cast<std::uint32_t>(warpSumOfFirst(selection.counts, event));
  const std::uint32_t count = selection.counts[event];
  const bool leads = blockIdx.y == 0 && threadIdx.x == 0;
  if (leads) to.offsets[event] = before;
  if (leads && event == events - 1) {
    to.offsets[events] = before + count;
    room.claim(before + count);
  }
  if (before + count > room.rows) return;
  from.forEachColumn(to.fromRow(before), ColumnGather{selection.rows + from.begin(event), count});
}

}  // namespace detail

// Copies, in their order, the rows for which `keeps(event, row)` is true on the device; `row` counts within the event.
// `to` was created with `room.rows` rows.
template <Collection T, class Keeps>
void selectRows(Stream& stream, ConstDeviceView<T> from, DeviceView<T> to, DeviceRoom room, Keeps keeps) {
  const detail::Selection selection{stream.scratch<std::uint32_t>(from.room),
                                    stream.scratch<std::uint32_t>(stream.maxEvents())};
  launch(stream, {stream.maxEvents(), detail::selectingThreads}, detail::listRows<Keeps>, from, keeps, selection);
  launch(stream,
         {{stream.maxEvents(), blocksFor(room.rows / stream.maxEvents(), detail::rowsForCopyingBlock)},
          detail::copyingThreads},
         detail::copyListedRows<T>, from, selection, to, room);
}

}  // namespace penstock::gpu

#endif
