#include "Plugins/Tracking/Ntuplets/Cuda/Workspace.cuh"

namespace penstock::tracking::ntuplets {
namespace {

constexpr unsigned fishboneThreads = 128;
constexpr unsigned mentionsPerThread = 4;
constexpr unsigned mentionsPerBlock = fishboneThreads * mentionsPerThread;

// The directions of a block's mentions and of some on either side, packed so that one load gives four.
class NearbyDirections {
  static constexpr std::uint32_t margin = 2 * warpLanes;
  static constexpr std::uint32_t size = mentionsPerBlock + 2 * margin;

 public:
  static constexpr std::uint32_t atOnce = 4;
  struct alignas(16) Some {
    Direction at[atOnce];
  };
  using Storage = Some[size / atOnce];

  // The whole block calls it.
  __device__ NearbyDirections(const Workspace& work, std::uint32_t mentions, Storage& storage)
      : storage_(storage),
        first_(blockIdx.x * mentionsPerBlock - margin),
        farBits_(work.batch->hasShortBone ? 0 : Direction::farBits) {
#pragma unroll
    for (std::uint32_t round = 0; round < size; round += fishboneThreads) {
      const std::uint32_t index = round + threadIdx.x;
      storage[index / atOnce].at[index % atOnce] = readOnly(work.mentions[min(first_ + index, mentions - 1)].direction);
    }
    __syncthreads();
  }

  __device__ bool mayBeParallel(Direction one, Direction other) const { return (one.gapTo(other) & farBits_) == 0; }

  // A bit for each of up to 32 mentions that may be parallel to `own`, or that is not nearby. `first` is a multiple of
  // `atOnce`.
  __device__ std::uint32_t suspects(Direction own, std::uint32_t first, std::uint32_t count) const {
    if (first - first_ > size - warpLanes) return bitsBelow(allLanes, count);
    const Some* from = storage_ + (first - first_) / atOnce;
    std::uint32_t near = 0;
#pragma unroll
    for (std::uint32_t index = 0; index < warpLanes; index += atOnce) {
      if (index % (2 * atOnce) == 0 && index >= count) break;
      const Some others = from[index / atOnce];
      for (std::uint32_t bit = 0; bit < atOnce; ++bit) {
        // The compiler would take three instructions, and no predicate.
        asm("{ .reg .pred near; .reg .b32 far; and.b32 far, %1, %2; setp.eq.u32 near, far, 0; @near add.u32 %0, %0, "
            "%3; }"
            : "+r"(near)
            : "r"(own.gapTo(others.at[bit])), "r"(farBits_), "r"(1U << (index + bit)));
      }
    }
    return bitsBelow(near, count);
  }

 private:
  const Some* storage_;
  std::uint32_t first_;
  std::uint32_t farBits_;
};

// One mention, among all that end on its hit.
struct Neighbourhood {
  const Mention* all;
  const NearbyDirections& directions;
  std::uint32_t self;
  Mention own;
  MentionsOfHit among;

  __device__ Neighbourhood(const Workspace& work, const NearbyDirections& nearby, std::uint32_t number)
      : all(work.mentions),
        directions(nearby),
        self(number),
        own(readOnly(all[number])),
        among(readOnly(work.mentionsOfHit[own.outer])) {}

  // Calls `visit(mention)` for the others that may be parallel to it, and perhaps for more of them.
  template <class Visit>
  __device__ void forEachNear(const Visit& visit) const {
    const std::uint32_t begin = among.end - among.count;
    std::uint32_t inStretch = allLanes << begin % NearbyDirections::atOnce;
    for (std::uint32_t first = begin - begin % NearbyDirections::atOnce; first < among.end; first += warpLanes) {
      std::uint32_t near = directions.suspects(own.direction, first, among.end - first) & inStretch;
      inStretch = allLanes;
      near &= ~(self - first < warpLanes ? 1U << (self - first) : 0);
      while (near != 0) {
        const std::uint32_t bit = highestBit(near);
        near = bitsBelow(near, bit);
        visit(readOnly(all[first + bit]));
      }
    }
  }

  // It is of a later doublet, which may be parallel.
  __device__ bool isRival(const Mention& other) const {
    return (other.order > own.order) & directions.mayBeParallel(own.direction, other.direction);
  }
};

struct Rib {
  Bone bone;
  std::uint32_t innerModule;

  __device__ Rib(const TrackHit& inner, Vector outer) : innerModule(inner.module) {
    const Vector step = inner.at - outer;
    bone = {step.x, step.y, step.z};
  }

  __device__ bool meets(float leastCosineSquared, const Rib& later) const {
    return (later.innerModule != innerModule) & areParallel(leastCosineSquared, bone, later.bone);
  }
};

// In doublet order, it removes the later ones until it meets a shorter one, which removes it.
__device__ void meetRivals(const Workspace& work, float leastCosineSquared, const Neighbourhood& around) {
  const Vector outer = readOnly(work.packedHits[around.own.outer]).at;
  const auto ribOf = [&](const Mention& mention) { return Rib(readOnly(work.packedHits[mention.inner()]), outer); };
  const Rib own = ribOf(around.own);
  std::uint32_t firstShorter = none;
  std::uint32_t firstLonger = none;
  around.forEachNear([&](const Mention& near) {
    if (!around.isRival(near)) return;
    const Rib other = ribOf(near);
    if (!own.meets(leastCosineSquared, other)) return;
    const bool isShorter = own.bone.lengthSquared() > other.bone.lengthSquared();
    firstShorter = min(firstShorter, isShorter ? near.order : none);
    firstLonger = min(firstLonger, isShorter ? none : near.order);
  });
  if (firstShorter != none) work.doublets[around.own.side].links.removed = true;
  if (firstLonger >= firstShorter) return;
  around.forEachNear([&](const Mention& near) {
    if (around.isRival(near) && near.order < firstShorter && own.meets(leastCosineSquared, ribOf(near)))
      work.doublets[near.side].links.removed = true;
  });
}

// Tells a mention's connection the name of its doublet. Most mentions find none that is parallel, and write nothing.
// True if it is that name, and may have a rival.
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
  around.forEachNear([&](const Mention& other) {
    hasRival |= other.order > own.order;
    if (other.order != own.order) return;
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
  __shared__ NearbyDirections::Storage storage;
  const std::uint32_t mentions = 2 * work.connectionCount();
  if (blockIdx.x * mentionsPerBlock >= mentions) return;
  const NearbyDirections nearby(work, mentions, storage);
  forEachChosen<fishboneThreads, mentionsPerThread>(
      mentions,
      [&](std::uint32_t self) {
        return nameDoublet(work, maxPerHit, {work, nearby, self});
      },
      [&](std::uint32_t self) {
        meetRivals(work, leastCosineSquared, {work, nearby, self});
      });
}

}  // namespace

void removeFishbones(const Stream& stream, const TrackCuts& cuts, const Workspace& work) {
  gpu::launch(stream, {gpu::blocksFor(work.connectionRoom.rows, mentionsPerBlock / 2), fishboneThreads},
              nameAndRemoveDoublets, work, cuts.fishboneCosineSquared, cuts.automaton.maxPerHit);
}

}  // namespace penstock::tracking::ntuplets
