#include "CUDACore/Block.cuh"
#include "Plugins/Pixel/Selection/SelectTracks.h"
#include "Plugins/Pixel/Vertices/BlockAlgorithms.cuh"

namespace penstock::pixel {
namespace selecting {
namespace {

using vertexing::blockThreads;

constexpr std::uint32_t copyingBlocksPerEvent = 8;

struct Listing {
  std::uint32_t* rows;    // in the batch; an event's list starts where its tracks do
  std::uint32_t* counts;  // by event
};

__global__ void __launch_bounds__(blockThreads) listTracks(DeviceTrackSelection task, Listing listing) {
  __shared__ vertexing::BlockScan::TempStorage scan;
  const std::uint32_t event = blockIdx.x;
  if (event >= task.tracks.events()) return;
  const std::uint32_t first = task.tracks.begin(event);
  const std::uint32_t count = vertexing::numberItems(
      scan, task.tracks.end(event) - first,
      [&](std::uint32_t track) { return task.tracks.quality[first + track] >= task.leastQuality; },
      [&](std::uint32_t track, std::uint32_t number) { listing.rows[first + number] = first + track; });
  if (threadIdx.x == 0) listing.counts[event] = count;
}

// A thread for each number, so that the stores are contiguous.
template <class Row>
__device__ void gatherColumn(const Row* from, const std::uint32_t* rows, std::uint32_t count, Row* to) {
  using Number = std::remove_all_extents_t<Row>;
  constexpr std::size_t width = std::is_array_v<Row> ? std::extent_v<Row> : 1;
  for (std::size_t item = gpu::firstItem(); item < count * width; item += gpu::itemStep()) {
    reinterpret_cast<Number*>(to)[item] = reinterpret_cast<const Number*>(from + rows[item / width])[item % width];
  }
}

__global__ void __launch_bounds__(blockThreads) copyTracks(DeviceTrackSelection task, Listing listing) {
  const std::uint32_t event = blockIdx.y;
  const std::uint32_t events = gpu::eventsForBlock(task.tracks);
  if (event >= events) return;
  const auto before = static_cast<std::uint32_t>(gpu::warpSumOfFirst(listing.counts, event));
  const std::uint32_t count = listing.counts[event];
  if (gpu::firstItem() == 0) task.selected.offsets[event] = before;
  if (gpu::firstItem() == 0 && event == events - 1) {
    task.selected.offsets[events] = before + count;
    task.room.claim(before + count);
  }
  if (before + count > task.room.rows) return;

  const std::uint32_t* rows = listing.rows + task.tracks.begin(event);
  const auto selected = task.selected.fromRow(before);
  task.tracks.forEachColumn(selected, [&](const auto* from, auto* to) { gatherColumn(from, rows, count, to); });
}

}  // namespace
}  // namespace selecting

void selectTracks(Stream& stream, const DeviceTrackSelection& task) {
  const selecting::Listing listing{stream.scratch<std::uint32_t>(task.tracks.room),
                                   stream.scratch<std::uint32_t>(stream.maxEvents())};
  gpu::launch(stream, {stream.maxEvents(), selecting::blockThreads}, selecting::listTracks, task, listing);
  gpu::launch(stream, {{selecting::copyingBlocksPerEvent, stream.maxEvents()}, selecting::blockThreads},
              selecting::copyTracks, task, listing);
}

}  // namespace penstock::pixel
