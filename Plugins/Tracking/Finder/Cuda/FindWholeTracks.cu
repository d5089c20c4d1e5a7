#include "Plugins/Tracking/Finder/Cuda/FinderWork.cuh"

namespace penstock::tracking {

void findWholeTracks(Stream& stream, std::span<const Pass> passes, const WholeTrackPorts& ports) {
  const std::size_t events = stream.maxEvents();
  const std::size_t hits = ports.hits.room;
  FinderWork work{};
  static_cast<WholeTrackPorts&>(work) = ports;
  work.tallies = stream.zeroedScratch<EventTally>(events);
  work.counts = stream.zeroedScratch<PassCounts>(passes.size());
  work.rings = DeviceRings::allocate(stream, hits, ports.layers);
  work.cellStarts = stream.zeroedScratch<std::uint32_t>(events * work.cellsPerEvent());
  work.freeHits = stream.zeroedScratch<std::uint32_t>(events * ports.layers * gridRows);
  work.points = stream.scratch<Point>(hits);
  work.spots = stream.scratch<Spot>(hits);
  work.rankInCell = stream.scratch<std::uint32_t>(hits);
  work.taken = stream.scratch<std::uint8_t>(hits);
  work.bestSeeds = stream.zeroedScratch<Atomic64>(hits * mostSeedsPerHit);
  work.bids = stream.scratch<Atomic64>(hits);
  work.startsTrack = stream.scratch<std::uint32_t>(hits);
  work.nextOnTrack = stream.scratch<std::uint32_t>(hits);
  work.heads = stream.scratch<TrackHead>(hits);
  work.connections = stream.scratch<FoundConnection>(ports.connectionRoom.rows);
  work.seeds = stream.scratch<SeedHits>(ports.connectionRoom.rows);
  work.stems = stream.scratch<GrownStem>(ports.candidateRoom.rows);
  work.candidates = stream.scratch<Candidate>(ports.candidateRoom.rows);

  fillGrid(stream, work);
  for (std::uint32_t number = 0; number < passes.size(); ++number) {
    findSeeds(stream, work, passes[number], number);
    followSeeds(stream, work, number);
    resolveCandidates(stream, work, passes[number], number);
  }
  writeWholeTracks(stream, work);
}

}  // namespace penstock::tracking
