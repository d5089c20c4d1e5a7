#pragma once

// Refits all of an event's vertices together, as a mixture in which each track is shared among the vertices near it.
// Sums are in fixed point, so their order does not matter, and both back ends run this code.

#include "CUDACore/Arithmetic.h"
#include "Plugins/Tracking/Kalman/Approximations.h"
#include "Plugins/Tracking/Vertices/Formulas.h"

namespace penstock::tracking::vertexing {

struct Candidate {
  struct Sums {
    std::int64_t tracks;
    std::int64_t weight;
    std::int64_t moment;
    std::int64_t ambiguity;  // the part of `weight` that is lost by not knowing which tracks are its own
  };

  // Over the tracks that are linked to it in the end.
  struct Linked {
    std::int64_t tracks;
    std::int64_t chi2;
    std::int64_t pt2;
  };

  Sums sums;
  Linked linked;
  float z;
  float tracks;  // the sum of their shares; 0 once it is dropped
  float weight;
  bool isDoomed;
  std::uint32_t number;  // among those that remain
};

struct SharedTrack {
  Crossing crossing;
  std::uint32_t row;
  std::uint32_t firstNear;  // among the candidates
  std::uint32_t endNear;
  std::uint32_t choice;
};

// A count for each number of candidates that can be near a track; the last is for all greater ones too.
inline constexpr std::uint32_t nearClasses = 32;
using NearCounts = std::uint32_t[nearClasses];

// A Team has `forEach(count, work)`, which returns when all is done. For use within that, it has `add(sum, term)`, and
// `take(counter)`, which adds one and gives the count before. `helpers` of its members share a track that has many
// candidates.
template <class Team>
class Refinement {
 public:
  // It works in the arrays.
  PENSTOCK_HOST_DEVICE Refinement(const VertexCuts& cuts, SharedTrack* tracks, std::uint32_t trackCount,
                                  Candidate* candidates, std::uint32_t count, NearCounts (&counts)[2])
      : cuts_(cuts),
        tracks_(tracks),
        trackCount_(trackCount),
        candidates_(candidates),
        count_(count),
        counts_(counts) {}

  // Reads `trackOf(number)`, with crossing and row, and `seedOf(number)` for each of `count` first vertices. It then
  // calls `store(number, vertex)` for those that remain, in the order of their seeds' z, sets the tracks' `links`, and
  // returns how many vertices there are.
  template <class TrackOf, class SeedOf, class Store>
  PENSTOCK_HOST_DEVICE std::uint32_t run(const TrackOf& trackOf, const SeedOf& seedOf, const float* pt,
                                         const Store& store, std::int32_t* links) const {
    sortSeeds(seedOf);
    const std::uint32_t vague = sortTracks(trackOf);
    for (std::uint32_t round = 0; round < cuts_.refineRounds; ++round) {
      Team::forEach(trackCount_ + vague * (Team::helpers - 1), [&](std::uint32_t item) {
        const bool isVague = item < vague * Team::helpers;
        shareOut(tracks_[isVague ? item / Team::helpers : item - vague * (Team::helpers - 1)],
                 isVague ? item % Team::helpers : 0, isVague ? Team::helpers : 1);
      });
      Team::forEach(count_, [&](std::uint32_t candidate) { move(candidates_[candidate]); });
      // The first rounds let the seeds settle, and the last ones those that remain.
      if (4 * round < cuts_.refineRounds || round + 2 >= cuts_.refineRounds) continue;
      Team::forEach(count_,
                    [&](std::uint32_t candidate) { candidates_[candidate].isDoomed = isSuperfluous(candidate); });
      Team::forEach(count_, [&](std::uint32_t candidate) {
        if (candidates_[candidate].isDoomed) candidates_[candidate].tracks = 0;
      });
    }
    Team::forEach(trackCount_, [&](std::uint32_t track) { link(tracks_[track], pt); });
    Team::forEach(count_, [&](std::uint32_t index) {
      Candidate& candidate = candidates_[index];
      candidate.isDoomed = candidate.linked.tracks == 0 || candidate.tracks < cuts_.minTracks;
    });
    Team::forEach(count_, [&](std::uint32_t index) {
      Candidate& candidate = candidates_[index];
      if (candidate.isDoomed) return;
      candidate.number = keptBefore(index);
      store(candidate.number,
            FittedVertex{candidate.z, candidate.weight, valueOf(candidate.linked.chi2),
                         static_cast<std::int32_t>(candidate.linked.tracks - 1), valueOf(candidate.linked.pt2)});
    });
    Team::forEach(trackCount_, [&](std::uint32_t track) {
      const std::uint32_t choice = tracks_[track].choice;
      const bool isLinked = choice < count_ && !candidates_[choice].isDoomed;
      links[tracks_[track].row] = isLinked ? static_cast<std::int32_t>(candidates_[choice].number) : noRow;
    });
    return keptBefore(count_);
  }

 private:
  static constexpr float unit = 65536;
  static constexpr float leastVariance = 1e-8F;  // bounds every term of a sum
  static constexpr float mostVariance = 1e30F;   // the greatest divisor that gpu::divide takes
  static constexpr float mostChi2 = 25;

  PENSTOCK_HOST_DEVICE static void add(std::int64_t& sum, float term) {
    Team::add(sum, static_cast<std::int64_t>(term * unit));
  }
  PENSTOCK_HOST_DEVICE static float valueOf(std::int64_t sum) { return static_cast<float>(sum) / unit; }

  template <class SeedOf>
  PENSTOCK_HOST_DEVICE void sortSeeds(const SeedOf& seedOf) const {
    Team::forEach(count_, [&](std::uint32_t seed) {
      const FittedVertex own = seedOf(seed);
      std::uint32_t rank = 0;
      for (std::uint32_t other = 0; other < count_; ++other) {
        const float z = seedOf(other).z;
        rank += z < own.z || (z == own.z && other < seed) ? 1 : 0;
      }
      candidates_[rank] = {{}, {}, own.z, static_cast<float>(own.ndof + 1), 0, false, 0};
    });
  }

  PENSTOCK_HOST_DEVICE std::uint32_t candidatesBelow(float z) const {
    std::uint32_t first = 0;
    for (std::uint32_t end = count_; first < end;) {
      const std::uint32_t middle = first + (end - first) / 2;
      if (candidates_[middle].z < z) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    return first;
  }

  PENSTOCK_HOST_DEVICE SharedTrack withNear(SharedTrack track) const {
    track.crossing.variance = clamped(track.crossing.variance, leastVariance, mostVariance);
    const float reach = sqrtf(mostChi2 * track.crossing.variance) + cuts_.maxDistance;  // a candidate may move
    track.firstNear = candidatesBelow(track.crossing.z - reach);
    track.endNear = candidatesBelow(track.crossing.z + reach);
    return track;
  }

  // By how many candidates are near them, so that neighbours take as long as one another. The vague ones, which have
  // many, go first. Returns their number.
  template <class TrackOf>
  PENSTOCK_HOST_DEVICE std::uint32_t sortTracks(const TrackOf& trackOf) const {
    constexpr std::uint32_t leastOfVague = 8;
    const auto classOf = [](const SharedTrack& track) {
      const std::uint32_t near = track.endNear - track.firstNear;
      return near < nearClasses ? near : nearClasses - 1;
    };
    std::uint32_t* sizes = counts_[0];
    std::uint32_t* places = counts_[1];
    Team::forEach(nearClasses, [&](std::uint32_t index) { sizes[index] = 0; });
    Team::forEach(trackCount_, [&](std::uint32_t track) { Team::take(sizes[classOf(withNear(trackOf(track)))]); });
    Team::forEach(nearClasses, [&](std::uint32_t index) {
      std::uint32_t place = 0;
      for (std::uint32_t longer = index + 1; longer < nearClasses; ++longer) place += sizes[longer];
      places[index] = place;
    });
    Team::forEach(trackCount_, [&](std::uint32_t number) {
      const SharedTrack track = withNear(trackOf(number));
      tracks_[Team::take(places[classOf(track)])] = track;
    });
    return places[leastOfVague];
  }

  // chi2Of without a branch. Here, a quotient beyond the range of gpu::divide is too small for any sum or too large
  // for a claim.
  PENSTOCK_HOST_DEVICE static float misfitOf(const SharedTrack& track, const Candidate& candidate) {
    const float distance = candidate.z - track.crossing.z;
    return distance * gpu::divide(distance, track.crossing.variance);
  }

  // Its tracks times exp(-chi2 / 2), but with slightly longer tails.
  PENSTOCK_HOST_DEVICE static float claimOn(const SharedTrack& track, const Candidate& candidate) {
    const float chi2 = misfitOf(track, candidate);
    const float claim = gpu::divide(candidate.tracks, squared(squared(squared(squared(1 + chi2 / 32)))));
    return chi2 < mostChi2 ? claim : 0;
  }

  // With that of the tracks that belong to no vertex.
  PENSTOCK_HOST_DEVICE float allClaimsOn(const SharedTrack& track) const {
    constexpr float rootOfFullTurn = 2.5066F;
    float sum = cuts_.strayDensity * rootOfFullTurn * sqrtf(track.crossing.variance);
    for (std::uint32_t near = track.firstNear; near < track.endNear; ++near) sum += claimOn(track, candidates_[near]);
    return sum;
  }

  // To every so many of its candidates.
  PENSTOCK_HOST_DEVICE void shareOut(const SharedTrack track, std::uint32_t first, std::uint32_t step) const {
    const float all = allClaimsOn(track);
    for (std::uint32_t near = track.firstNear + first; near < track.endNear; near += step) {
      Candidate& candidate = candidates_[near];
      const float claim = claimOn(track, candidate);
      if (claim == 0) continue;
      const float share = gpu::divide(claim, all);
      const float weight = share * gpu::inverseOf(track.crossing.variance);
      add(candidate.sums.tracks, share);
      add(candidate.sums.weight, weight);
      add(candidate.sums.moment, weight * (track.crossing.z - candidate.z));
      add(candidate.sums.ambiguity, weight * (1 - share) * misfitOf(track, candidate));
    }
  }

  PENSTOCK_HOST_DEVICE static void move(Candidate& candidate) {
    const Candidate::Sums sums = candidate.sums;
    candidate.sums = {};
    candidate.tracks = sums.weight > 0 ? valueOf(sums.tracks) : 0;
    if (candidate.tracks == 0) return;
    candidate.z += valueOf(sums.moment) / valueOf(sums.weight);
    candidate.weight = larger(valueOf(sums.weight - sums.ambiguity), 0.1F * valueOf(sums.weight));
  }

  // It cannot be told from a stronger neighbour.
  PENSTOCK_HOST_DEVICE bool isSuperfluous(std::uint32_t number) const {
    const Candidate& own = candidates_[number];
    if (own.tracks < cuts_.minTracks - 1) return true;
    for (const std::uint32_t step : {1U, ~0U}) {
      std::uint32_t next = number + step;
      while (next < count_ && candidates_[next].tracks == 0) next += step;
      if (next >= count_) continue;
      const Candidate& other = candidates_[next];
      const bool isStronger = other.tracks > own.tracks || (other.tracks == own.tracks && next < number);
      if (isStronger && squared(other.z - own.z) < cuts_.minSeparation * (1 / own.weight + 1 / other.weight))
        return true;
    }
    return false;
  }

  // The candidate that has most of it, or `count_`.
  PENSTOCK_HOST_DEVICE std::uint32_t choose(const SharedTrack& track) const {
    const float least = cuts_.minShare * allClaimsOn(track);
    for (std::uint32_t near = track.firstNear; near < track.endNear; ++near) {
      if (claimOn(track, candidates_[near]) > least) return near;
    }
    return count_;
  }

  PENSTOCK_HOST_DEVICE void link(SharedTrack& track, const float* pt) const {
    constexpr float highestPt = 1e4F;  // beyond any collider's; it bounds the sum
    track.choice = choose(track);
    if (track.choice == count_) return;
    Candidate& candidate = candidates_[track.choice];
    Team::add(candidate.linked.tracks, 1);
    add(candidate.linked.chi2, misfitOf(track, candidate));
    add(candidate.linked.pt2, squared(smaller(pt[track.row], highestPt)));
  }

  PENSTOCK_HOST_DEVICE std::uint32_t keptBefore(std::uint32_t number) const {
    std::uint32_t kept = 0;
    for (std::uint32_t other = 0; other < number; ++other) kept += candidates_[other].isDoomed ? 0 : 1;
    return kept;
  }

  const VertexCuts& cuts_;
  SharedTrack* tracks_;
  std::uint32_t trackCount_;
  Candidate* candidates_;
  std::uint32_t count_;
  NearCounts* counts_;
};

}  // namespace penstock::tracking::vertexing
