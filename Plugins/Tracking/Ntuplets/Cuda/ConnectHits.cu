#include "Plugins/Tracking/Automaton/Cuda/Connections.cuh"
#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

// Stores each connection with a mention of its two doublets.
struct MentionList {
  static constexpr unsigned longShareBits = 0;

  Workspace work;
  Atomic64* length;
  std::uint32_t room;

  __device__ bool admits(std::uint32_t event) const {
    bool isBad = false;
    for (std::uint32_t layer = laneNumber(); layer < work.rings.layers; layer += warpLanes) {
      isBad |= work.layerIsBad[event * work.rings.layers + layer];
    }
    if (isBad) work.events[event].outcome = Outcome::BadHits;
    return __any_sync(allLanes, isBad) == 0;
  }

  __device__ void store(const MiddleHits& at, Atomic64 index, const DeviceTriplet& triplet) const {
    work.connections[index] = {at.event, none, {none, none}};
    mention(at, 2 * index, triplet.inner, triplet.first, triplet.middle);
    mention(at, 2 * index + 1, triplet.outer, triplet.middle, triplet.last);
  }

  __device__ void mention(const MiddleHits& at, std::uint32_t number, const LayerPair& pair,
                          const DeviceTriplet::Hit& inner, const DeviceTriplet::Hit& outer) const {
    const HitTag innerTag = at.tag(inner.place);
    const HitTag outerTag = at.tag(outer.place);
    const std::uint32_t next = atomicExch(&work.firstMention[at.firstHit + outerTag.row], number);
    const DoubletKey key = DoubletKey::of(pair, innerTag.row, innerTag.phi, outerTag.row, outerTag.phi);
    work.doublets[number] = {key, 0, {none, false, {}}};
    work.mentions[number] = {{inner.xy.x - outer.xy.x, inner.xy.y - outer.xy.y, inner.rz.z - outer.rz.z}, next};
  }
};

}  // namespace

void connectHits(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  constexpr std::size_t usualMiddleHits = 12288;
  findConnections(stream,
                  {cuts.automaton, work.middles, 0, work.middleCount, work.pairs, work.hits, work.rings, work.events},
                  MentionList{work, &work.batch->connections, work.connectionRoom.rows}, usualMiddleHits);
}

}  // namespace penstock::tracking::ntuplets
