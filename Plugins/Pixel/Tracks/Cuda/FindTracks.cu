#include <algorithm>
#include <span>

#include "Plugins/Pixel/Tracks/Cuda/Workspace.cuh"

namespace penstock::pixel::tracking {
namespace {

PairIndex indexPairs(const TrackCuts& cuts) {
  PairIndex index{};
  for (const LayerPair& pair : std::span(cuts.pairs, cuts.pairCount)) {
    index.between[pair.inner][pair.outer] = index.between[pair.outer][pair.inner] = pair.number;
    index.partners[pair.inner] |= 1U << pair.outer;
    index.partners[pair.outer] |= 1U << pair.inner;
    if (pair.starts) index.startColumn[pair.number] = index.startColumns[pair.inner]++;
  }
  return index;
}

Workspace allocate(Stream& stream, const TrackCuts& cuts, const TrackingPorts& ports) {
  const PairIndex pairs = indexPairs(cuts);
  const std::size_t events = stream.maxEvents();
  const std::size_t hits = ports.hits.room;
  const std::size_t connections = ports.connectionRoom.rows;
  const std::size_t tracks = ports.trackRoom.rows;
  return {ports,
          pairs,
          stream.scratch<BatchState>(1),
          stream.scratch<EventState>(events),
          {stream.scratch<HitRz>(hits + HitsByPhi::padding), stream.scratch<HitXy>(hits), stream.scratch<HitTag>(hits),
           stream.scratch<std::uint32_t>(events * layerCount * (phiBins + 1))},
          stream.scratch<std::uint32_t>(hits),
          stream.scratch<Atomic64>(hits),
          stream.scratch<std::uint32_t>(hits * std::ranges::max(pairs.startColumns)),
          stream.scratch<Connection>(connections),
          stream.scratch<std::uint32_t>(connections),
          stream.scratch<Mention>(2 * connections),
          stream.scratch<DoubletState>(2 * connections),
          stream.scratch<Chain>(tracks),
          stream.scratch<ChainGroup>(tracks),
          stream.scratch<FitTask>(tracks)};
}

}  // namespace

void findTracks(Stream& stream, const TrackCuts& cuts, const TrackingPorts& ports) {
  const Workspace work = allocate(stream, cuts, ports);
  sortHits(stream, work);
  findConnections(stream, cuts, work);
  removeFishbones(stream, cuts, work);
  findNtuplets(stream, cuts, work);
  fitAndGrade(stream, cuts, work);
}

}  // namespace penstock::pixel::tracking
