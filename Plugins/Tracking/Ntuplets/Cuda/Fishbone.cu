#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned fishboneThreads = 128;

// One thread for each mention. It goes through the mentions that end on the same hit, to learn its doublet's name and
// which doublets that one removes.
__global__ void __launch_bounds__(fishboneThreads)
    nameAndRemoveDoublets(const __grid_constant__ Workspace work, float leastCosineSquared, std::uint32_t maxPerHit) {
  const Atomic64 connections = work.batch->connections;
  const std::uint32_t self = gpu::firstItem();
  if (self == 0) work.connectionRoom.claim(connections);
  if (connections > work.connectionRoom.rows || self / 2 >= connections) return;

  Connection& connection = work.connections[self / 2];
  const std::uint32_t event = connection.event;
  const DoubletKey key = work.doublets[self].key;
  const Bone bone = work.mentions[self].bone;
  if (work.events[event].outcome != Outcome::Done) return;
  const std::uint32_t firstHit = work.hits.begin(event);
  const std::uint32_t firstMention = work.firstMention[firstHit + key.outer()];
  const std::uint16_t* modules = work.hits.module + firstHit;
  const auto competes = [&](DoubletKey other) {
    return other.bits > key.bits && modules[other.inner()] != modules[key.inner()];
  };

  constexpr std::uint64_t noKey = ~std::uint64_t{0};
  std::uint64_t firstShorter = noKey;
  std::uint64_t firstLonger = noKey;
  std::uint32_t name = self;
  std::uint32_t length = 0;
  for (std::uint32_t number = firstMention; number != none;) {
    if (++length > maxPerHit) {
      work.events[event].outcome = Outcome::TooBusy;
      return;
    }
    const Mention other = work.mentions[number];
    if (number != self && areParallel(leastCosineSquared, bone, other.bone)) {
      const DoubletKey otherKey = work.doublets[number].key;
      if (otherKey.bits == key.bits) name = min(name, number);
      if (competes(otherKey)) {
        const bool shorter = bone.lengthSquared() > other.bone.lengthSquared();
        if (shorter && otherKey.bits < firstShorter) firstShorter = otherKey.bits;
        if (!shorter && otherKey.bits < firstLonger) firstLonger = otherKey.bits;
      }
    }
    number = other.next;
  }

  connection.doublets[self % 2] = name;
  if (self % 2 == 0) connection.nextOutward = atomicExch(&work.doublets[name].links.firstOutward, self / 2);
  if (name != self) return;

  // In doublet order, it removes the later ones until it meets a shorter one, which removes it.
  if (firstShorter != noKey) work.doublets[self].links.removed = true;
  if (firstLonger >= firstShorter) return;
  for (std::uint32_t number = firstMention; number != none;) {
    const Mention other = work.mentions[number];
    if (areParallel(leastCosineSquared, bone, other.bone)) {
      const DoubletKey otherKey = work.doublets[number].key;
      if (otherKey.bits < firstShorter && competes(otherKey)) work.doublets[number].links.removed = true;
    }
    number = other.next;
  }
}

}  // namespace

void removeFishbones(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  gpu::launch(stream, {gpu::blocksFor(work.connectionRoom.rows, fishboneThreads / 2), fishboneThreads},
              nameAndRemoveDoublets, work, cuts.fishboneCosineSquared, cuts.automaton.maxPerHit);
}

}  // namespace penstock::tracking::ntuplets
