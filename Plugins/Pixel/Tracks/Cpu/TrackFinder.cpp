#include "Plugins/Pixel/Tracks/Cpu/TrackFinder.h"

#include <algorithm>

#include "Plugins/Pixel/Tracks/Cpu/Fishbone.h"
#include "Plugins/Pixel/Tracks/Cpu/Fits.h"

namespace penstock::pixel::tracking {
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

Outcome TrackFinder::find(const TrackCuts& cuts, std::span<const ModuleGeometry> geometry, const ConstView<Hits>& hits,
                          Buffer<Tracks>& tracks) {
  if (geometry.size() != moduleCount || !sortIntoRings(hits, rings_)) return Outcome::BadHits;
  if (!connectionFinder_.find(cuts, hits, rings_)) return Outcome::TooBusy;
  if (!graph_.build(connectionFinder_.connections(), hits.size, cuts.limits.perHit)) return Outcome::TooBusy;
  removeFishbones(cuts.fishboneCosineSquared, hits, graph_.doublets);
  if (!ntupletFinder_.find(cuts, graph_)) return Outcome::TooBusy;

  const std::span<const Ntuplet> ntuplets = ntupletFinder_.ntuplets();
  tracks.resize(ntuplets.size());
  writeUnfitted(ntuplets, graph_, tracks);
  duplicates_.markShorter(ntuplets, graph_.doublets.size(), tracks);
  fitAndGrade(cuts, geometry, hits, ntuplets, tracks);
  duplicates_.markSharedDoublets(ntuplets, graph_.doublets.size(), tracks);
  duplicates_.markSharedHits(ntuplets, hits.size, tracks);
  return Outcome::Done;
}

}  // namespace penstock::pixel::tracking
