#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned fishboneThreads = 128;

struct Parallelism {
  float leastCosineSquared;
  float mostSine;  // which bounds the difference in steepness
};

// A bit for each of `count` values, from 1 to 32, that is within `tolerance` of `own`. NaN is near everything.
__device__ std::uint32_t valuesNear(float own, float tolerance, const float* values, std::uint32_t count) {
  struct alignas(16) Step {
    float values[steepnessAtOnce];
  };
  const auto* first = reinterpret_cast<const Step*>(values);
  const Step* next = first + (count + steepnessAtOnce - 1) / steepnessAtOnce;
  std::uint32_t misses = 0;
#pragma unroll 1
  do {
    const Step step = *--next;
    for (int index = steepnessAtOnce - 1; index >= 0; --index)
      misses = __funnelshift_l(__float_as_uint(tolerance - fabsf(step.values[index] - own)), misses, 1);
  } while (next != first);
  return ~misses & (allLanes >> (warpLanes - count));
}

// Calls `visit(number, mention)` for the other mentions on the same hit that are parallel to this one.
template <class Visit>
__device__ void forEachParallel(const Workspace& work, Parallelism cut, MentionsOfHit among, std::uint32_t self,
                                const Bone& bone, const Visit& visit) {
  const float steepness = work.steepness[self];
  const std::uint32_t end = among.first + among.count;
  std::uint32_t allowed = allLanes << among.first % steepnessAtOnce;
  for (std::uint32_t first = among.first - among.first % steepnessAtOnce; first < end; first += warpLanes) {
    std::uint32_t near = valuesNear(steepness, cut.mostSine, work.steepness + first, min(end - first, warpLanes));
    near &= allowed & ~(self - first < warpLanes ? 1U << (self - first) : 0);
    allowed = allLanes;
    while (near != 0) {
      const std::uint32_t bit = highestBit(near);
      near = withoutBit(near, bit);
      const Mention other = work.mentions[first + bit];
      if (areParallel(cut.leastCosineSquared, bone, other.bone)) visit(first + bit, other);
    }
  }
}

// One thread for each mention. It goes through the mentions that end on the same hit, to learn its doublet's name and
// which doublets that one removes.
__global__ void __launch_bounds__(fishboneThreads)
    nameAndRemoveDoublets(const __grid_constant__ Workspace work, Parallelism cut) {
  const std::uint32_t self = gpu::firstItem();
  if (!work.hasConnection(self / 2)) return;
  const MentionSource source = work.sources[self];
  const DoubletKey key = work.doublets[self].key;
  const Mention own = work.mentions[self];
  if (work.events[source.event].outcome != Outcome::Done) return;
  const auto competes = [&](DoubletKey otherKey, const Mention& other) {
    return (otherKey.bits > key.bits) & (other.innerModule != own.innerModule);
  };

  constexpr std::uint64_t noKey = ~std::uint64_t{0};
  std::uint64_t firstShorter = noKey;
  std::uint64_t firstLonger = noKey;
  std::uint32_t name = self;
  forEachParallel(work, cut, source.among, self, own.bone, [&](std::uint32_t number, const Mention& other) {
    const DoubletKey otherKey = work.doublets[number].key;
    if (otherKey.bits == key.bits) name = min(name, number);
    if (!competes(otherKey, other)) return;
    const bool shorter = own.bone.lengthSquared() > other.bone.lengthSquared();
    if (shorter && otherKey.bits < firstShorter) firstShorter = otherKey.bits;
    if (!shorter && otherKey.bits < firstLonger) firstLonger = otherKey.bits;
  });

  Connection& connection = work.connections[source.side / 2];
  connection.doublets[source.side % 2] = name;
  if (source.side % 2 == 0)
    connection.nextOutward = atomicExch(&work.doublets[name].links.firstOutward, source.side / 2);
  if (name != self) return;

  // In doublet order, it removes the later ones until it meets a shorter one, which removes it.
  if (firstShorter != noKey) work.doublets[self].links.removed = true;
  if (firstLonger >= firstShorter) return;
  forEachParallel(work, cut, source.among, self, own.bone, [&](std::uint32_t number, const Mention& other) {
    const DoubletKey otherKey = work.doublets[number].key;
    if (otherKey.bits < firstShorter && competes(otherKey, other)) work.doublets[number].links.removed = true;
  });
}

}  // namespace

void removeFishbones(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  const float mostSine = std::sqrt(1 - cuts.fishboneCosineSquared + searchRounding) + searchRounding;
  gpu::launch(stream, {gpu::blocksFor(work.connectionRoom.rows, fishboneThreads / 2), fishboneThreads},
              nameAndRemoveDoublets, work, Parallelism{cuts.fishboneCosineSquared, mostSine});
}

}  // namespace penstock::tracking::ntuplets
