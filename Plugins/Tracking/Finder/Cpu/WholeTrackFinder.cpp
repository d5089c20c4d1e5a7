#include "Plugins/Tracking/Finder/Cpu/WholeTrackFinder.h"

#include <algorithm>
#include <numeric>

#include "Framework/Vectorised.h"
#include "Plugins/Tracking/Finder/Follow.h"

namespace penstock::tracking {
namespace {

PENSTOCK_VECTORISED std::uint64_t judgeSeed(const Scene& scene, const Triplet& triplet) {
  return SeedKey::of(scene, triplet.hits[0]->row, triplet.hits[1]->row, triplet.hits[2]->row).bits;
}

PENSTOCK_VECTORISED bool followSeed(const Scene& scene, std::uint32_t middle, SeedKey key, Candidate& candidate) {
  const Follower follower(scene);
  Follower::Stem stem;
  if (!follower.inwards(key.first(), middle, key.last(), stem)) return false;
  follower.outwards(stem, candidate);
  return candidate.score >= scene.pass->minScore;
}

template <class Visit>
void forEachKept(const Candidate& candidate, const Visit& visit) {
  for (std::uint32_t bits = candidate.kept; bits != 0; bits &= bits - 1) visit(candidate.hits[std::countr_zero(bits)]);
}

}  // namespace

bool WholeTrackFinder::load(const Geometry& geometry, const ConstView<LocalHits>& hits) {
  if (hits.size > mostEventHits) return false;
  geometry_ = geometry;
  const std::uint32_t layers = geometry.setting->layers;
  points_.resize(hits.size);
  cells_.resize(hits.size);
  cellStarts_.assign(layers * layerCells + 1, 0);
  freeHits_.assign(layers * gridRows, 0);
  for (std::size_t row = 0; row < hits.size; ++row) {
    if (!isUsableHit(geometry, hits, row)) return false;
    points_[row] = pointOf(geometry, hits, row);
    cells_[row] = cellOf(geometry, points_[row]);
    ++cellStarts_[cells_[row]];
    ++freeHits_[cells_[row] / gridColumns];
  }
  std::partial_sum(cellStarts_.begin(), cellStarts_.end(), cellStarts_.begin());
  spots_.resize(hits.size);
  for (std::uint32_t row = 0; row < hits.size; ++row) spots_[--cellStarts_[cells_[row]]] = {points_[row].at, row};
  taken_.assign(hits.size, 0);
  seeds_.assign(hits.size, {});
  bids_.resize(hits.size);
  rings_.resize(layers);
  tracks_.clear();
  return true;
}

Scene WholeTrackFinder::sceneFor(const Pass& pass) const {
  const auto hits = static_cast<std::uint32_t>(points_.size());
  return {geometry_, {points_.data(), taken_.data(), spots_.data(), cellStarts_.data(), freeHits_.data(), hits}, &pass};
}

void WholeTrackFinder::take(std::uint32_t hit) {
  taken_[hit] = 1;
  --freeHits_[cells_[hit] / gridColumns];
}

void WholeTrackFinder::withdrawTracksFrom(std::size_t first) {
  for (; tracks_.size() > first; tracks_.pop_back()) {
    forEachKept(tracks_.back().hits, [&](std::uint32_t hit) {
      taken_[hit] = 0;
      ++freeHits_[cells_[hit] / gridColumns];
    });
  }
}

void WholeTrackFinder::fillRings(std::span<const MiddleLayer> middles, std::span<const LayerPair> pairs) {
  std::vector<bool> isUsed(rings_.size());
  for (const MiddleLayer& middle : middles) {
    for (const LayerPair& pair : pairs.subspan(middle.firstInward, middle.end - middle.firstInward)) {
      isUsed[pair.inner] = isUsed[pair.outer] = true;
    }
  }
  for (std::uint32_t layer = 0; layer < rings_.size(); ++layer) {
    if (!isUsed[layer]) continue;
    ringHits_.clear();
    for (std::uint32_t place = cellStarts_[layer * layerCells]; place < cellStarts_[(layer + 1) * layerCells];
         ++place) {
      if (taken_[spots_[place].row] == 0) ringHits_.push_back(ringHitOf(geometry_.setting->beam, spots_[place]));
    }
    rings_[layer].fill(ringHits_);
  }
}

bool WholeTrackFinder::runPass(std::uint32_t number, const Pass& pass, std::span<const MiddleLayer> allMiddles,
                               std::span<const LayerPair> pairs) {
  const std::span<const MiddleLayer> middles = allMiddles.subspan(pass.firstMiddle, pass.endMiddle - pass.firstMiddle);
  const Scene scene = sceneFor(pass);
  fillRings(middles, pairs);
  const bool isWithinLimits =
      connections_.find(pass.cuts, middles, pairs, rings_, [&](std::span<const Triplet> triplets) {
        for (const Triplet& triplet : triplets) {
          std::uint64_t key = judgeSeed(scene, triplet);
          for (std::uint64_t& kept : std::span(seeds_[triplet.hits[1]->row]).first(key == 0 ? 0 : pass.seedsPerHit)) {
            if (key > kept) std::swap(key, kept);
          }
        }
      });
  if (!isWithinLimits) {
    seeds_.assign(seeds_.size(), {});
    return false;
  }
  followSeeds(scene, middles);
  resolve(number, pass);
  return true;
}

// In the order of phi, which keeps the hits that they meet in the cache.
void WholeTrackFinder::followSeeds(const Scene& scene, std::span<const MiddleLayer> middles) {
  candidates_.clear();
  Candidate candidate{};
  for (const MiddleLayer& middle : middles) {
    const Ring& ring = rings_[middle.layer];
    for (std::uint32_t place = 0; place < ring.size(); ++place) {
      const std::uint32_t row = ring.hits()[place].row;
      for (std::uint32_t rank = 0; rank < mostSeedsPerHit && seeds_[row][rank] != 0; ++rank) {
        candidate.seed = row * mostSeedsPerHit + rank;
        if (followSeed(scene, row, {std::exchange(seeds_[row][rank], 0)}, candidate)) candidates_.push_back(candidate);
      }
    }
  }
}

void WholeTrackFinder::resolve(std::uint32_t number, const Pass& pass) {
  std::ranges::fill(bids_, 0);
  for (std::uint32_t round = 0; round < biddingRounds; ++round) {
    for (Candidate& candidate : candidates_) candidate.dropTaken(taken_.data(), pass.minScore);
    std::erase_if(candidates_, [](const Candidate& candidate) { return candidate.kept == 0; });
    for (const Candidate& candidate : candidates_) {
      const std::uint64_t bid = candidate.bid(round);
      forEachKept(candidate, [&](std::uint32_t hit) { bids_[hit] = std::max(bids_[hit], bid); });
    }
    for (Candidate& candidate : candidates_) {
      const std::uint64_t bid = candidate.bid(round);
      bool wins = true;
      forEachKept(candidate, [&](std::uint32_t hit) { wins = wins && bids_[hit] == bid; });
      if (!wins) continue;
      forEachKept(candidate, [&](std::uint32_t hit) { take(hit); });
      tracks_.push_back({candidate, number});
      candidate.kept = 0;
    }
  }
}

void WholeTrackFinder::write(Buffer<WholeTracks>& tracks, const View<HitLinks>& links) {
  std::ranges::sort(tracks_, {}, [](const Track& track) { return track.hits.hits[std::countr_zero(track.hits.kept)]; });
  tracks.resize(tracks_.size());
  std::fill_n(links.track, links.size, noRow);
  for (std::size_t row = 0; row < tracks.size; ++row) {
    const Candidate& candidate = tracks_[row].hits;
    std::ranges::fill(tracks.hits[row], noRow);
    std::uint8_t count = 0;
    forEachKept(candidate, [&](std::uint32_t hit) {
      tracks.hits[row][count++] = static_cast<std::int32_t>(hit);
      links.track[hit] = static_cast<std::int32_t>(row);
    });
    tracks.hit_count[row] = count;
    tracks.layers[row] = static_cast<std::uint8_t>(candidate.keptLayers());
    tracks.holes[row] = static_cast<std::uint8_t>(candidate.holes);
    tracks.pass[row] = static_cast<std::uint8_t>(tracks_[row].pass);
    tracks.score[row] = candidate.keptScore();
  }
}

}  // namespace penstock::tracking
