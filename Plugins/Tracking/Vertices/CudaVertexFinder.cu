#include "CUDACore/Launch.h"
#include "Plugins/Tracking/Vertices/BlockVertexFinder.cuh"
#include "Plugins/Tracking/Vertices/CudaVertexFinder.h"
#include "Plugins/Tracking/Vertices/Refinement.h"

namespace penstock::tracking {
namespace vertexing {
namespace {

// What fits in the 48 KB of shared memory that every card offers. An event that selects more works in global memory.
constexpr std::uint32_t mostSharedTracks = 1360;
constexpr std::uint32_t mostSharedCandidates = 256;

// All but the counts are by track, over the batch.
struct Scratch {
  std::uint32_t* selectedRows;
  std::uint32_t* words;
  StagedVertices staged;
  std::uint32_t* vertexCounts;
  std::uint32_t* selectedCounts;

  __device__ StagedVertices stagedFrom(std::uint32_t firstTrack) const {
    return {staged.fits + firstTrack, staged.order + firstTrack};
  }
};

template <class Fitted>
__global__ void __launch_bounds__(blockThreads, 2)
    findVertices(ConstDeviceView<Fitted> batch, VertexCuts cuts, Scratch scratch, std::int32_t* batchLinks) {
  __shared__ std::uint32_t sharedWords[mostSharedTracks * BlockVertexFinder::wordsPerTrack];
  __shared__ std::uint32_t binEnds[binCount];
  __shared__ BlockScan::TempStorage scan;

  const std::uint32_t event = blockIdx.x;
  if (event >= batch.events()) return;
  const std::uint32_t firstTrack = batch.begin(event);
  const ConstView<Fitted> tracks = batch.event(event);
  const auto trackCount = static_cast<std::uint32_t>(tracks.size);
  std::int32_t* links = batchLinks + firstTrack;
  std::uint32_t* globalWords = scratch.words + std::size_t{firstTrack} * BlockVertexFinder::wordsPerTrack;
  std::uint32_t* rows = scratch.selectedRows + firstTrack;

  // Few n-tuplets are loose, so listing those first saves most of the scattered loads.
  for (std::uint32_t row = threadIdx.x; row < trackCount; row += blockThreads) links[row] = noRow;
  std::uint32_t* looseRows = globalWords;
  const std::uint32_t looseCount = numberItems(
      scan, trackCount, [&](std::uint32_t row) { return isUsable(tracks, row); },
      [&](std::uint32_t row, std::uint32_t number) { looseRows[number] = row; });
  const std::uint32_t selectedCount = numberItems(
      scan, looseCount, [&](std::uint32_t loose) { return isSelected(tracks, looseRows[loose], cuts); },
      [&](std::uint32_t loose, std::uint32_t number) { rows[number] = looseRows[loose]; });

  // Two calls, so that the compiler knows which memory each one works in.
  const BlockVertexFinder::Selection selection{tracks, rows, selectedCount};
  const StagedVertices staged = scratch.stagedFrom(firstTrack);
  const std::uint32_t vertexCount =
      selectedCount <= mostSharedTracks
          ? BlockVertexFinder(selection, cuts, sharedWords, binEnds, scan).find(staged, links)
          : BlockVertexFinder(selection, cuts, globalWords, binEnds, scan).find(staged, links);
  if (threadIdx.x != 0) return;
  scratch.vertexCounts[event] = vertexCount;
  scratch.selectedCounts[event] = selectedCount;
}

struct OneBlock {
  static constexpr std::uint32_t helpers = 8;

  template <class Work>
  static __device__ void forEach(std::uint32_t count, const Work& work) {
    forEachItem(count, work);
  }
  static __device__ std::uint32_t take(std::uint32_t& counter) { return atomicAdd(&counter, 1); }
  // In halves, since shared memory has no atomic sum of 64 bits. Each carry is added by the thread that causes it.
  static __device__ void add(std::int64_t& sum, std::int64_t term) {
    auto* halves = reinterpret_cast<std::uint32_t*>(&sum);
    const auto low = static_cast<std::uint32_t>(term);
    const std::uint32_t high = static_cast<std::uint32_t>(term >> 32) + (atomicAdd(halves, low) > ~low ? 1 : 0);
    if (high != 0) atomicAdd(halves + 1, high);
  }
};

// An event has no more vertices than tracks.
template <class Fitted>
__global__ void __launch_bounds__(blockThreads)
    refineVertices(ConstDeviceView<Fitted> batch, const __grid_constant__ VertexCuts cuts, Scratch scratch,
                   Candidate* candidates, std::int32_t* batchLinks) {
  static_assert(sizeof(SharedTrack) <= BlockVertexFinder::wordsPerTrack * sizeof(std::uint32_t));
  __shared__ Candidate sharedCandidates[mostSharedCandidates];
  __shared__ NearCounts nearCounts[2];
  const std::uint32_t event = blockIdx.x;
  if (event >= batch.events()) return;
  const std::uint32_t firstTrack = batch.begin(event);
  const TrackColumns tracks = batch.event(event);
  const std::uint32_t selected = scratch.selectedCounts[event];
  const std::uint32_t seeds = scratch.vertexCounts[event];
  auto* shared = reinterpret_cast<SharedTrack*>(scratch.words) + firstTrack;
  const auto trackOf = [&](std::uint32_t track) {
    const std::uint32_t row = scratch.selectedRows[firstTrack + track];
    return SharedTrack{crossingOf(tracks, row, cuts), row, 0, 0, 0};
  };
  const StagedVertices staged = scratch.stagedFrom(firstTrack);
  const auto store = [&](std::uint32_t number, const FittedVertex& vertex) {
    staged.fits[number] = vertex;
    staged.order[number] = number;
  };
  Candidate* own = seeds <= mostSharedCandidates ? sharedCandidates : candidates + firstTrack;
  const std::uint32_t count = Refinement<OneBlock>(cuts, shared, selected, own, seeds, nearCounts)
                                  .run(
                                      trackOf, [&](std::uint32_t seed) { return staged.fits[staged.order[seed]]; },
                                      tracks.pt, store, batchLinks + firstTrack);
  if (threadIdx.x == 0) scratch.vertexCounts[event] = count;
}

// Every block adds up the events' counts for itself, which is quicker than a launch in between.
__global__ void __launch_bounds__(blockThreads)
    storeVertices(DeviceRows tracks, Scratch scratch, DeviceRoom room, DeviceView<Vertices> batch) {
  __shared__ BlockScan::TempStorage scan;
  __shared__ std::uint32_t events;
  __shared__ std::uint32_t firstVertex;

  const std::uint32_t event = blockIdx.x;
  if (threadIdx.x == 0) events = tracks.events();
  __syncthreads();
  if (event >= events) return;
  const std::uint32_t total = scanItems(
      scan, events, [&](std::uint32_t other) { return scratch.vertexCounts[other]; },
      [&](std::uint32_t other, std::uint32_t /*count*/, std::uint32_t before) {
        if (other == event) firstVertex = before;
      });
  if (threadIdx.x == 0) {
    batch.offsets[event] = firstVertex;
    if (event == 0) {
      batch.offsets[events] = total;
      room.claim(total);
    }
  }
  if (total > room.rows) return;

  const std::uint32_t count = scratch.vertexCounts[event];
  const View<Vertices> vertices{batch.fromRow(firstVertex), count};
  const StagedVertices staged = scratch.stagedFrom(tracks.begin(event));
  forEachItem(count, [&](std::uint32_t vertex) { staged.fits[staged.order[vertex]].storeAs(vertices, vertex); });
  forEachItem(count, [&](std::uint32_t vertex) {
    const float own = vertices.sum_pt2[vertex];
    std::uint32_t rank = 0;
    for (std::uint32_t other = 0; other < count; ++other) {
      const float sum = vertices.sum_pt2[other];
      rank += sum < own || (sum == own && other < vertex) ? 1 : 0;
    }
    vertices.by_sum_pt2[rank] = static_cast<std::int32_t>(vertex);
  });
}

}  // namespace
}  // namespace vertexing

template <class Fitted>
void queueVertexFinding(Stream& stream, const ConstDeviceView<Fitted>& tracks, const VertexCuts& cuts, DeviceRoom room,
                        const DeviceView<Vertices>& vertices, const DeviceView<TrackLinks>& links) {
  const std::size_t rows = tracks.room;
  const vertexing::Scratch scratch{
      .selectedRows = stream.scratch<std::uint32_t>(rows),
      .words = stream.scratch<std::uint32_t>(rows * vertexing::BlockVertexFinder::wordsPerTrack),
      .staged = {stream.scratch<vertexing::FittedVertex>(rows), stream.scratch<std::uint32_t>(rows)},
      .vertexCounts = stream.scratch<std::uint32_t>(stream.maxEvents()),
      .selectedCounts = stream.scratch<std::uint32_t>(stream.maxEvents())};
  const gpu::Shape blockPerEvent{stream.maxEvents(), vertexing::blockThreads};
  gpu::launch(stream, blockPerEvent, vertexing::findVertices<Fitted>, tracks, cuts, scratch, links.vertex);
  if (cuts.refineRounds > 0) {
    gpu::launch(stream, blockPerEvent, vertexing::refineVertices<Fitted>, tracks, cuts, scratch,
                stream.scratch<vertexing::Candidate>(rows), links.vertex);
  }
  gpu::launch(stream, blockPerEvent, vertexing::storeVertices, DeviceRows(tracks), scratch, room, vertices);
}

template void queueVertexFinding(Stream&, const ConstDeviceView<pixel::Tracks>&, const VertexCuts&, DeviceRoom,
                                 const DeviceView<Vertices>&, const DeviceView<TrackLinks>&);
template void queueVertexFinding(Stream&, const ConstDeviceView<TrackFits>&, const VertexCuts&, DeviceRoom,
                                 const DeviceView<Vertices>&, const DeviceView<TrackLinks>&);

}  // namespace penstock::tracking
