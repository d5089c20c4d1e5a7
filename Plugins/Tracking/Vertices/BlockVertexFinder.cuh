#pragma once

#include "Plugins/Tracking/Vertices/BlockAlgorithms.cuh"
#include "Plugins/Tracking/Vertices/WarpFit.cuh"

namespace penstock::tracking::vertexing {

// Bins in z only speed up the search for near tracks. The first and the last one take all that lies beyond them.
inline constexpr std::uint32_t binCount = 1024;
inline constexpr float binsPerCm = 32;

// Vertices before their place in the batch is known, in arrays with an element for each of the event's tracks.
struct StagedVertices {
  FittedVertex* fits;    // a cluster's groups are at the places of its first two tracks
  std::uint32_t* order;  // by vertex, its place in `fits`
};

// Finds one event's vertices with one block. A `track` counts the selected tracks; a `place` counts them as they are
// listed in z_, variance_ and listed_: first by bin, later by cluster.
class BlockVertexFinder {
 public:
  static constexpr std::uint32_t wordsPerTrack = 8;

  struct Selection {
    TrackColumns tracks;
    const std::uint32_t* rows;
    std::uint32_t size;
  };

  // `words`, in shared or in global memory, has wordsPerTrack for each selected track.
  __device__ __forceinline__ BlockVertexFinder(const Selection& selection, const VertexCuts& cuts, std::uint32_t* words,
                                               std::uint32_t* binEnds, BlockScan::TempStorage& scan)
      : selection_(selection),
        cuts_(cuts),
        scan_(scan),
        bins_{binEnds, binCount},
        clusters_{words, 0},
        z_(reinterpret_cast<float*>(words + selection.size)),
        variance_(z_ + selection.size),
        pt_(variance_ + selection.size),
        listed_(words + 4 * selection.size),
        spare_{listed_ + selection.size, listed_ + 2 * selection.size, listed_ + 3 * selection.size} {}

  // Returns the number of vertices. `links` is only written for tracks that have one.
  __device__ __forceinline__ std::uint32_t find(StagedVertices staged, std::int32_t* links) {
    listByBin();
    countDensities(spare_[0]);
    findLeaders(spare_[0], spare_[1]);
    followToRoots(spare_[1], spare_[2]);
    listByCluster(spare_[1], spare_[2], spare_[0]);
    auto* groups = reinterpret_cast<Group*>(spare_[0]);
    fitClusters(groups, staged.fits, spare_[1]);
    return numberVertices(groups, spare_[1], spare_[2], staged.order, links);
  }

 private:
  static __device__ std::uint32_t binOf(float z) {
    return static_cast<std::uint32_t>(fminf(fmaxf(z * binsPerCm + binCount / 2, 0.0F), binCount - 1.0F));
  }

  __device__ void list(std::uint32_t place, std::uint32_t track) const {
    const Crossing crossing = crossingOf(selection_.tracks, selection_.rows[track], cuts_);
    z_[place] = crossing.z;
    variance_[place] = crossing.variance;
    listed_[place] = track;
  }

  __device__ __forceinline__ void listByBin() const {
    bins_.fill(
        scan_, selection_.size,
        [&](std::uint32_t track) { return binOf(selection_.tracks.zip[selection_.rows[track]]); },
        [&](std::uint32_t track, std::uint32_t place) { list(place, track); });
  }

  // Calls `visit(isNear, place)` for all that are near, the track itself too, and for some that are not.
  template <class Visit>
  __device__ __forceinline__ void forEachNear(std::uint32_t place, Visit visit) const {
    const Crossing own{z_[place], variance_[place]};
    const float reach = cuts_.maxDistance * 1.001F;  // covers the rounding of a distance
    const std::uint32_t end = bins_.end(binOf(own.z + reach));
#pragma unroll 4
    for (std::uint32_t other = bins_.begin(binOf(own.z - reach)); other < end; ++other)
      visit(areNear(own, {z_[other], variance_[other]}, cuts_), other);
  }

  __device__ __forceinline__ void countDensities(std::uint32_t* densities) const {
    forEachItem(selection_.size, [&](std::uint32_t place) {
      std::uint32_t density = 0;
      if (variance_[place] <= cuts_.maxSeedVariance) {
        forEachNear(place, [&](bool isNear, std::uint32_t other) { density += isNear & (other != place) ? 1 : 0; });
      }
      densities[place] = density;
    });
  }

  // By track. A root leads itself if it founds a cluster, and has `none` otherwise.
  __device__ __forceinline__ void findLeaders(const std::uint32_t* densities, std::uint32_t* leaders) const {
    forEachItem(selection_.size, [&](std::uint32_t place) {
      const RankedTrack own{z_[place], densities[place], listed_[place]};
      RankedTrack best{0, 0, none};
      forEachNear(place, [&](bool isNear, std::uint32_t otherPlace) {
        const RankedTrack other{z_[otherPlace], densities[otherPlace], listed_[otherPlace]};
        if (isNear & other.outranks(own) & ((best.number == none) | own.prefers(other, best))) best = other;
      });
      leaders[own.number] = best.number == none && own.density >= cuts_.minDensity ? own.number : best.number;
    });
  }

  // Each pass quarters the way that is left, so a chain of any length takes few.
  __device__ __forceinline__ void followToRoots(std::uint32_t* leaders, std::uint32_t* halfway) const {
    const auto jump = [&](const std::uint32_t* from, std::uint32_t* to) {
      bool moved = false;
      for (std::uint32_t track = threadIdx.x; track < selection_.size; track += blockThreads) {
        const std::uint32_t leader = from[track];
        const std::uint32_t next = leader == none ? none : from[leader];
        to[track] = next;
        moved |= next != leader;
      }
      return __syncthreads_or(moved) != 0;
    };
    while (jump(leaders, halfway) && jump(halfway, leaders)) {
    }
  }

  __device__ __forceinline__ void listByCluster(const std::uint32_t* roots, std::uint32_t* clusterOfRoot,
                                                std::uint32_t* unordered) {
    clusters_.count = numberItems(
        scan_, selection_.size, [&](std::uint32_t track) { return roots[track] == track; },
        [&](std::uint32_t root, std::uint32_t cluster) { clusterOfRoot[root] = cluster; });
    const auto clusterOf = [&](std::uint32_t track) {
      return roots[track] == none ? none : clusterOfRoot[roots[track]];
    };
    clusters_.fill(scan_, selection_.size, clusterOf,
                   [&](std::uint32_t track, std::uint32_t place) { unordered[place] = track; });
    forEachItem(clusters_.begin(clusters_.count), [&](std::uint32_t arrival) {
      const std::uint32_t track = unordered[arrival];
      const std::uint32_t cluster = clusterOf(track);
      const std::uint32_t end = clusters_.end(cluster);
      std::uint32_t place = clusters_.begin(cluster);
      for (std::uint32_t other = place; other < end; ++other) place += unordered[other] < track ? 1 : 0;
      list(place, track);
      pt_[place] = selection_.tracks.pt[selection_.rows[track]];
    });
  }

  // Calls `work(cluster, its first place, its size)` with a whole warp.
  template <class Work>
  __device__ __forceinline__ void forEachCluster(Work work) const {
    for (std::uint32_t cluster = threadIdx.x / warpLanes; cluster < clusters_.count;
         cluster += blockThreads / warpLanes) {
      work(cluster, clusters_.begin(cluster), clusters_.end(cluster) - clusters_.begin(cluster));
    }
    __syncthreads();
  }

  // `survivors` gets, for each cluster, a bit for each group that is a vertex.
  __device__ __forceinline__ void fitClusters(Group* groups, FittedVertex* fits, std::uint32_t* survivors) const {
    forEachCluster([&](std::uint32_t cluster, std::uint32_t first, std::uint32_t size) {
      const WarpCluster tracks{z_ + first, variance_ + first, pt_ + first, groups + first, size};
      for (std::uint32_t track = tracks.lane(); track < size; track += warpLanes) tracks.groups[track] = Group::First;
      const FittedVertex whole = tracks.fit(Group::First, cuts_.fitMaxChi2);
      const std::uint32_t groupCount = whole.mayBeTwo(cuts_) && tracks.split(whole.z, cuts_) ? 2 : 1;
      std::uint32_t bits = 0;
      for (std::uint32_t group = 0; group < groupCount; ++group) {
        const FittedVertex vertex = tracks.fit(static_cast<Group>(group), cuts_.refitMaxChi2);
        if (vertex.hasTracks()) bits |= 1U << group;
        if (tracks.lane() == 0) fits[first + group] = vertex;
      }
      if (tracks.lane() == 0) survivors[cluster] = bits;
    });
  }

  // All first groups come before all second ones.
  __device__ __forceinline__ std::uint32_t numberVertices(const Group* groups, const std::uint32_t* survivors,
                                                          std::uint32_t* numbers, std::uint32_t* order,
                                                          std::int32_t* links) const {
    const auto groupOf = [&](std::uint32_t item) { return item < clusters_.count ? 0U : 1U; };
    const auto clusterOf = [&](std::uint32_t item) { return item - groupOf(item) * clusters_.count; };
    const std::uint32_t vertices = numberItems(
        scan_, 2 * clusters_.count, [&](std::uint32_t item) { return survivors[clusterOf(item)] >> groupOf(item) & 1; },
        [&](std::uint32_t item, std::uint32_t number) {
          const std::uint32_t place = clusters_.begin(clusterOf(item)) + groupOf(item);
          numbers[place] = number;
          order[number] = place;
        });
    forEachCluster([&](std::uint32_t /*cluster*/, std::uint32_t first, std::uint32_t size) {
      for (std::uint32_t place = first + WarpCluster::lane(); place < first + size; place += warpLanes) {
        if (groups[place] == Group::Dropped) continue;
        const std::uint32_t number = numbers[first + static_cast<std::uint32_t>(groups[place])];
        links[selection_.rows[listed_[place]]] = static_cast<std::int32_t>(number);
      }
    });
    return vertices;
  }

  const Selection& selection_;
  const VertexCuts& cuts_;
  BlockScan::TempStorage& scan_;
  Buckets bins_;
  Buckets clusters_;
  float* z_;
  float* variance_;
  float* pt_;
  std::uint32_t* listed_;
  std::uint32_t* spare_[3];
};

}  // namespace penstock::tracking::vertexing
