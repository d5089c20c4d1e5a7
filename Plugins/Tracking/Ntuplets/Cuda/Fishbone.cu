#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned fishboneThreads = 128;
constexpr unsigned mentionsPerThread = 4;

// A bit for each of `count` mentions, from 1 to 32, whose gap from `own` has none of the `farBits`.
__device__ std::uint32_t mentionsNear(Direction own, std::uint32_t farBits, const Mention* first, std::uint32_t count) {
  std::uint32_t near = 0;
#pragma unroll
  for (std::uint32_t index = 0; index < warpLanes; index += mentionsAtOnce) {
    if (index >= count) break;
    for (std::uint32_t bit = index; bit < index + mentionsAtOnce; ++bit) {
      // The compiler would take three instructions, and no predicate.
      asm("{ .reg .pred near; .reg .b32 far; and.b32 far, %1, %2; setp.eq.u32 near, far, 0; @near add.u32 %0, %0, %3; }"
          : "+r"(near)
          : "r"(own.gapTo(readOnly(first[bit].direction))), "r"(farBits), "r"(1U << bit));
    }
  }
  return bitsBelow(near, count);
}

// One mention, among all that end on its hit.
struct Neighbourhood {
  std::uint32_t self;
  Mention own;
  MentionsOfHit among;

  __device__ Neighbourhood(const Workspace& work, std::uint32_t number)
      : self(number), own(readOnly(work.mentions[number])), among(readOnly(work.mentionsOfHit[own.outer])) {}

  // Calls `visit(mention)` for the others that may be parallel to it.
  template <class Visit>
  __device__ void forEachNear(const Workspace& work, const Visit& visit) const {
    const std::uint32_t farBits = work.batch->hasShortBone ? 0 : Direction::farBits;
    const std::uint32_t end = among.end;
    for (std::uint32_t first = end - among.count; first < end; first += warpLanes) {
      std::uint32_t near = mentionsNear(own.direction, farBits, work.mentions + first, min(end - first, warpLanes));
      near &= ~(self - first < warpLanes ? 1U << (self - first) : 0);
      while (near != 0) {
        const std::uint32_t bit = highestBit(near);
        near = bitsBelow(near, bit);
        visit(readOnly(work.mentions[first + bit]));
      }
    }
  }
};

struct Rib {
  Bone bone;
  std::uint32_t innerModule;
  DoubletKey key;

  __device__ Rib(const Workspace& work, const Mention& mention) : key(work.doublets[mention.side].key) {
    const TrackHit inner = readOnly(work.packedHits[mention.inner]);
    const Vector step = inner.at - readOnly(work.packedHits[mention.outer]).at;
    bone = {step.x, step.y, step.z};
    innerModule = inner.module;
  }

  __device__ bool meetsLater(float leastCosineSquared, const Rib& other) const {
    return (other.key.bits > key.bits) & (other.innerModule != innerModule) &
           areParallel(leastCosineSquared, bone, other.bone);
  }
};

// In doublet order, it removes the later ones until it meets a shorter one, which removes it.
__device__ void meetRivals(const Workspace& work, float leastCosineSquared, const Neighbourhood& around) {
  constexpr std::uint64_t noKey = ~std::uint64_t{0};
  const Mention& mention = around.own;
  const Rib own(work, mention);
  std::uint64_t firstShorter = noKey;
  std::uint64_t firstLonger = noKey;
  around.forEachNear(work, [&](const Mention& near) {
    if (near.inner == mention.inner) return;
    const Rib other(work, near);
    if (!own.meetsLater(leastCosineSquared, other)) return;
    const bool shorter = own.bone.lengthSquared() > other.bone.lengthSquared();
    if (shorter && other.key.bits < firstShorter) firstShorter = other.key.bits;
    if (!shorter && other.key.bits < firstLonger) firstLonger = other.key.bits;
  });
  if (firstShorter != noKey) work.doublets[mention.side].links.removed = true;
  if (firstLonger >= firstShorter) return;
  around.forEachNear(work, [&](const Mention& near) {
    const Rib other(work, near);
    if (other.key.bits < firstShorter && own.meetsLater(leastCosineSquared, other))
      work.doublets[near.side].links.removed = true;
  });
}

// Tells a mention's connection the name of its doublet. Most mentions find none that is parallel, and write nothing.
// True if it is that name, and another doublet may be parallel.
__device__ bool nameDoublet(const Workspace& work, std::uint32_t maxPerHit, const Neighbourhood& around) {
  const Mention& own = around.own;
  Connection& connection = work.connections[own.side / 2];
  if (around.among.count > maxPerHit) {
    work.events[connection.event].outcome = Outcome::TooBusy;
    return false;
  }

  std::uint32_t name = own.side;
  bool isShared = false;  // between the end of one connection and the start of another
  bool hasRival = false;
  around.forEachNear(work, [&](const Mention& other) {
    hasRival |= other.inner != own.inner;
    if (other.inner != own.inner) return;
    name = min(name, other.side);
    isShared |= (other.side ^ own.side) % 2 == 1;
  });
  if (name != own.side) connection.doublets[own.side % 2] = name;
  if (isShared && own.side % 2 == 1) work.offsetInOrigin[own.side / 2] = 0;
  if (isShared && own.side % 2 == 0)
    connection.nextOutward = atomicExch(&work.doublets[name].links.firstOutward, own.side / 2);
  return hasRival && name == own.side;
}

// Few mentions have rivals, so a warp gathers those of its share.
__global__ void __launch_bounds__(fishboneThreads)
    nameAndRemoveDoublets(const __grid_constant__ Workspace work, float leastCosineSquared, std::uint32_t maxPerHit) {
  forEachChosen<fishboneThreads, mentionsPerThread>(
      2 * work.connectionCount(),
      [&](std::uint32_t self) {
        return nameDoublet(work, maxPerHit, {work, self});
      },
      [&](std::uint32_t self) {
        meetRivals(work, leastCosineSquared, {work, self});
      });
}

}  // namespace

void removeFishbones(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  gpu::launch(stream,
              {gpu::blocksFor(work.connectionRoom.rows, fishboneThreads * mentionsPerThread / 2), fishboneThreads},
              nameAndRemoveDoublets, work, cuts.fishboneCosineSquared, cuts.automaton.maxPerHit);
}

}  // namespace penstock::tracking::ntuplets
