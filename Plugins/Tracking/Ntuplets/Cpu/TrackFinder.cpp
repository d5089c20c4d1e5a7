#include "Plugins/Tracking/Ntuplets/Cpu/TrackFinder.h"

#include <algorithm>

#include "Plugins/Tracking/Ntuplets/Cpu/Fishbone.h"
#include "Plugins/Tracking/Ntuplets/Cpu/Fits.h"

namespace penstock::tracking::ntuplets {
namespace {

void writeUnfitted(std::span<const Ntuplet> ntuplets, const DoubletGraph& graph, const View<Tracks>& tracks) {
  for (std::size_t track = 0; track < tracks.size; ++track) {
    std::int32_t* hit = tracks.hits[track];
    std::fill_n(hit, mostTrackHits, noRow);
    *hit = static_cast<std::int32_t>(graph.doublets[ntuplets[track].chain[0]].key.inner());
    for (const std::uint32_t doublet : ntuplets[track].doublets()) {
      *++hit = static_cast<std::int32_t>(graph.doublets[doublet].key.outer());
    }
    std::ranges::fill(tracks.covariance[track], 0.0F);
  }
  std::fill_n(tracks.quality, tracks.size, badTrack);
  for (float* column :
       {tracks.phi, tracks.tip, tracks.q_over_pt, tracks.cot_theta, tracks.zip, tracks.pt, tracks.eta, tracks.chi2}) {
    std::fill_n(column, tracks.size, 0.0F);
  }
}

}  // namespace

bool TrackFinder::sortIntoRings(std::span<const LayerModules> layers, const ConstView<Hits>& hits) {
  if (hits.size > mostHits) return false;
  rings_.resize(layers.size() - 1);
  std::uint32_t hit = 0;
  for (std::size_t layer = 0; layer < rings_.size(); ++layer) {
    ringHits_.clear();
    for (; hit < hits.size && hits.module[hit] < layers[layer + 1].firstModule; ++hit) {
      if (hits.module[hit] < layers[layer].firstModule) return false;
      if (!isPlausibleHit(hits.x[hit], hits.y[hit], hits.z[hit], hits.r[hit])) return false;
      ringHits_.push_back(ringHitOf(hits, hit));
    }
    rings_[layer].fill(ringHits_);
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
      connections_.push_back({DoubletKey::of(*triplet.inner, first->row, first->phi, middle->row, middle->phi),
                              DoubletKey::of(*triplet.outer, middle->row, middle->phi, last->row, last->phi)});
    }
  };
  if (!connectionFinder_.find(cuts.automaton, tables.middles, tables.pairs, rings_, addConnections))
    return Outcome::TooBusy;
  if (!graph_.build(connections_, hits.size, cuts.automaton.maxPerHit)) return Outcome::TooBusy;
  removeFishbones(cuts.fishboneCosineSquared, hits, graph_.doublets);
  if (!ntupletFinder_.find(cuts, tables.origins, graph_)) return Outcome::TooBusy;

  const std::span<const Ntuplet> ntuplets = ntupletFinder_.ntuplets();
  tracks.resize(ntuplets.size());
  writeUnfitted(ntuplets, graph_, tracks);
  const Sensors sensors{geometry.data(), static_cast<std::uint32_t>(geometry.size()), tables.layers.data(),
                        patches.data(), static_cast<std::uint32_t>(patches.size())};
  grader_.markShorter(ntuplets, graph_.doublets.size(), tracks);
  fitAndCut(cuts, sensors, hits, ntuplets, tracks, passed_);
  grader_.grade(cuts, sensors, hits, ntuplets, passed_, tracks);
  return Outcome::Done;
}

}  // namespace penstock::tracking::ntuplets
