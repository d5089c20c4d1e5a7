#include "Plugins/Tracking/Ntuplets/Cpu/TrackFinder.h"

#include <algorithm>
#include <cstring>
#include <iterator>

#include "Framework/Vectorised.h"
#include "Plugins/Tracking/Ntuplets/Cpu/Fits.h"

namespace penstock::tracking::ntuplets {
namespace {

PENSTOCK_VECTORISED bool areUsable(const ConstView<Hits>& hits, std::size_t first, std::size_t end,
                                   std::uint32_t firstModule) {
  int usable = 1;
  for (std::size_t hit = first; hit < end; ++hit) {
    usable &= (hits.module[hit] >= firstModule) & isPlausibleHit(hits.x[hit], hits.y[hit], hits.z[hit], hits.r[hit]);
  }
  return usable != 0;
}

DoubletKey keyOf(const LayerPair& pair, const RingHit& inner, const RingHit& outer) {
  return DoubletKey::of(pair.number, pair.maxDeltaPhi, inner.row, inner.phi, outer.row, outer.phi);
}

void writeUnfitted(std::span<const Ntuplet> ntuplets, std::span<const DoubletKey> doublets,
                   const View<Tracks>& tracks) {
  for (std::size_t track = 0; track < tracks.size; ++track) {
    const Ntuplet& ntuplet = ntuplets[track];
    std::int32_t* hit = tracks.hits[track];
    hit[0] = static_cast<std::int32_t>(doublets[ntuplet.chain[0]].inner());
    for (std::uint32_t point = 1; point < mostTrackHits; ++point) {
      const auto row = static_cast<std::int32_t>(doublets[ntuplet.chain[point - 1]].outer());
      hit[point] = row | (point < ntuplet.hits ? 0 : noRow);
    }
  }
  if (tracks.size > 0) std::memset(tracks.covariance, 0, tracks.size * sizeof *tracks.covariance);
  for (float* column :
       {tracks.phi, tracks.tip, tracks.q_over_pt, tracks.cot_theta, tracks.zip, tracks.pt, tracks.eta, tracks.chi2}) {
    std::fill_n(column, tracks.size, 0.0F);
  }
}

}  // namespace

bool TrackFinder::sortIntoRings(std::span<const LayerModules> layers, const ConstView<Hits>& hits) {
  if (hits.size > mostHits) return false;
  rings_.resize(layers.size() - 1);
  packed_.resize(std::max(packed_.size(), hits.size));
  std::uint32_t hit = 0;
  for (std::size_t layer = 0; layer < rings_.size(); ++layer) {
    const std::uint32_t first = hit;
    const std::uint32_t endModule = layers[layer + 1].firstModule;
    hit = std::find_if(hits.module + first, hits.module + hits.size, [=](auto module) { return module >= endModule; }) -
          hits.module;
    if (!areUsable(hits, first, hit, layers[layer].firstModule)) return false;
    ringHits_.resize(std::max<std::size_t>(ringHits_.size(), hit - first));
    for (std::uint32_t row = first; row < hit; ++row) {
      ringHits_[row - first] = ringHitOf(hits, row);
      packed_[row] = TrackHit::of(hits, row, layer);
    }
    rings_[layer].fill({ringHits_.data(), hit - first});
  }
  return hit == hits.size;
}

Outcome TrackFinder::find(const TrackCuts& cuts, const LayerTables& tables, std::span<const ModuleGeometry> geometry,
                          std::span<const LayerPatches> patches, const ConstView<Hits>& hits, Buffer<Tracks>& tracks) {
  if (geometry.size() != tables.layers.back().firstModule || !sortIntoRings(tables.layers, hits))
    return Outcome::BadHits;
  connections_.clear();
  const auto addConnections = [&](std::span<const Triplet> triplets) {
    for (const Triplet& triplet : triplets) {
      const auto [first, middle, last] = triplet.hits;
      connections_.push_back({keyOf(*triplet.inner, *first, *middle), keyOf(*triplet.outer, *middle, *last)});
    }
  };
  if (!connectionFinder_.find(cuts.automaton, tables.middles, tables.pairs, rings_, addConnections))
    return Outcome::TooBusy;
  if (!graph_.build(connections_, hits.size, cuts.automaton.maxPerHit)) return Outcome::TooBusy;
  const auto removed = fishbones_.run(cuts.fishboneCosineSquared, hits, graph_.doublets());
  roughModules_.clear();
  if (cuts.score.dropsHopeless) std::ranges::transform(geometry, std::back_inserter(roughModules_), RoughModule::of);
  const HopelessTriplets hopeless{cuts, tables.layers.data(), roughModules_.data(), packed_.data(),
                                  graph_.doublets().data()};
  if (!ntupletFinder_.find(cuts, tables.origins, graph_, removed, hopeless)) return Outcome::TooBusy;

  const std::span<const Ntuplet> ntuplets = ntupletFinder_.ntuplets();
  tracks.resize(ntuplets.size());
  writeUnfitted(ntuplets, graph_.doublets(), tracks);
  const Sensors sensors{geometry.data(), static_cast<std::uint32_t>(geometry.size()), tables.layers.data(),
                        patches.data(), static_cast<std::uint32_t>(patches.size())};
  grader_.markShorter(ntuplets, graph_.doublets().size(), tracks);
  fitAndCut(cuts, sensors, packed_.data(), ntuplets, tracks, passed_);
  grader_.grade(cuts, sensors, hits, packed_.data(), ntuplets, passed_, tracks);
  return Outcome::Done;
}

}  // namespace penstock::tracking::ntuplets
