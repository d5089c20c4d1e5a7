#include <algorithm>
#include <bit>

#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

// They get narrower as the room for connections grows, so that a tile seldom runs on for long.
Sectors allocateSectors(Stream& stream, std::size_t connections, std::uint32_t layers) {
  constexpr std::size_t connectionsForOne = 384;
  const std::size_t wanted = std::clamp<std::size_t>(connections / stream.maxEvents() / connectionsForOne, 1, phiBins);
  const auto bits = static_cast<std::uint32_t>(std::bit_width(wanted) - 1);
  return {stream.scratch<std::uint32_t>(std::size_t{stream.maxEvents()} * layers << bits), layers, bits};
}

Workspace allocate(Stream& stream, const ScoreCuts& score, const LayerTables& tables, const TrackingPorts& ports) {
  const std::size_t events = stream.maxEvents();
  const std::size_t hits = ports.hits.room;
  const std::size_t connections = ports.connectionRoom.rows;
  const std::size_t tracks = ports.trackRoom.rows;
  const bool usesScore = score.isUsed;
  auto* batch = stream.scratch<BatchState>(1);
  return {ports,
          static_cast<std::uint32_t>(tables.origins.size()),
          static_cast<std::uint32_t>(tables.middles.size()),
          batch,
          DeviceRings::allocate(stream, hits, tables.layerCount()),
          allocateSectors(stream, connections, tables.layerCount()),
          score.dropsHopeless ? stream.scratch<RoughModule>(std::min(tables.layers.back().firstModule, mostHitModules))
                              : nullptr,
          stream.zeroedScratch<EventTally>(events),
          stream.scratch<std::uint32_t>(events * tables.origins.size()),
          stream.scratch<TrackHit>(hits),
          stream.scratch<std::uint32_t>(hits),
          stream.scratch<Atomic64>(hits),
          stream.scratch<std::uint32_t>(
              hits * std::ranges::max(tables.layers, {}, &LayerModules::startingPairs).startingPairs),
          stream.scratch<FoundConnection>(connections),
          stream.scratch<Connection>(connections),
          stream.scratch<std::uint32_t>(connections),
          stream.scratch<Mention>(2 * connections),
          stream.scratch<DoubletState>(2 * connections),
          stream.scratch<std::uint32_t>(connections),
          stream.scratch<std::uint32_t>(tilesFor(ports.connectionRoom.rows)),
          stream.scratch<Chain>(tracks),
          stream.scratch<ChainGroup>(tracks),
          {{stream.scratch<FitTask>(tracks), stream.scratch<FitTask>(tracks)}, &batch->fitCounts},
          {{stream.scratch<FitTask>(usesScore ? tracks : 0), stream.scratch<FitTask>(tracks)}, &batch->hopefulCounts},
          usesScore ? stream.scratch<CollisionProfile>(events) : nullptr,
          usesScore ? stream.scratch<float>(tracks) : nullptr};
}

}  // namespace

void findTracks(Stream& stream, const TrackCuts& cuts, const LayerTables& tables, const TrackingPorts& ports) {
  const Workspace work = allocate(stream, cuts.score, tables, ports);
  sortHits(stream, work);
  const std::size_t usualMiddleHits = std::size_t{work.hits.room} / stream.maxEvents() * 5 / 8;
  findConnections(stream,
                  {cuts.automaton, work.middles, 0, work.middleCount, work.pairs, work.hits, work.rings, work.events,
                   work.found, work.connectionRoom.rows, &work.batch->connections, work.sectors},
                  static_cast<std::uint32_t>(tables.pairs.size()), usualMiddleHits);
  listMentions(stream, cuts, work);
  removeFishbones(stream, cuts, work);
  findNtuplets(stream, cuts, work);
  orderTracks(stream, cuts, work);
  fitAndScore(stream, cuts, work);
  if (cuts.score.isUsed) addHoleTerms(stream, cuts, work);
  settleContest(stream, cuts, work);
}

}  // namespace penstock::tracking::ntuplets
