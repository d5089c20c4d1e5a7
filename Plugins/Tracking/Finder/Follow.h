#pragma once

// Grows a seed into a candidate: inwards to the beam, where most false seeds fail, and then outwards. On each layer it
// takes the one best hit. Other seeds of the same particle make up for a wrong choice.

#include "Plugins/Tracking/Finder/Candidate.h"
#include "Plugins/Tracking/Finder/Search.h"
#include "Plugins/Tracking/Kalman/Navigator.h"

namespace penstock::tracking {

class Follower {
 public:
  // The hits of a track so far, one for each layer, from the outermost inwards, and the helix at the innermost.
  struct Stem {
    std::uint32_t hits[mostWholeTrackHits / 2];
    std::uint32_t count;
    std::uint32_t holes;
    float score;
    float chi2;
    Helix helix;
  };

  PENSTOCK_HOST_DEVICE explicit Follower(const Scene& scene) : scene_(scene), geometry_(scene.geometry) {}

  // False if it is no longer worth following.
  PENSTOCK_HOST_DEVICE bool inwards(std::uint32_t first, std::uint32_t middle, std::uint32_t last, Stem& stem) const {
    const Seed seed(scene_, point(first), point(middle), point(last));
    Helix guess = seed.helix;
    guess.glide(guess.stepTowards(point(last).at));
    Filter<float> filter(guess, point(last), looseness);
    Navigator navigator(geometry_, filter.helix, point(last).layer, -1);
    stem = {{last, middle, first}, 3, 0, seed.shapeScore, 0, {}};
    for (std::uint32_t index = 1; index < 3; ++index) {
      const Point& hit = point(stem.hits[index]);
      travel(geometry_, navigator, filter, hit.at, hit.layer, -1, [&](std::uint32_t layer) {
        if (!Window(scene_, layer, filter.helix, 0, 0).isCovered()) return;
        stem.score += holeScore(layer);
        ++stem.holes;
      });
      stem.chi2 += take(filter, hit, -1).chi2;
    }
    stem.helix = filter.helix;

    Gap gap;
    const float leastGain = seed.isPrompt ? -1e9F : 0;  // a displaced particle may have started anywhere
    while (stem.count < mostWholeTrackHits / 2 && gap.holes <= mostHolesInRow) {
      const Step step = search(navigator, filter, noiseScale(stem.chi2, stem.count), leastGain, -1);
      if (step.layer == Navigator::noLayer) break;
      if (step.hit == noHit) {
        gap.add(step);
        continue;
      }
      stem.hits[stem.count++] = step.hit;
      stem.score += gap.score + step.score;
      stem.holes += gap.holes;
      stem.chi2 += step.chi2;
      stem.helix = filter.helix;
      gap = {};
    }
    filter.advance(*geometry_.field, filter.helix.stepTowards(geometry_.setting->beam.centre));
    const float tipVariance =
        filter.covariance(Filter<float>::Left, Filter<float>::Left) * noiseScale(stem.chi2, stem.count);
    const Expectation expected(scene_, filter.helix, tipVariance);
    const float asPrompt = quickLog(expected.prompt) + gap.score;
    const float asDisplaced = quickLog(expected.displaced) + larger(gap.score, lateStartScore);
    stem.score += larger(asPrompt, asDisplaced);
    stem.holes += gap.holes;
    return stem.score >= scene_.pass->minSeedScore;
  }

  // Fills all of `candidate` but its seed.
  PENSTOCK_HOST_DEVICE void outwards(const Stem& stem, Candidate& candidate) const {
    candidate.count = candidate.layerStarts = 0;
    candidate.holes = stem.holes;
    candidate.score = stem.score;
    Filter<float> filter(stem.helix, point(stem.hits[stem.count - 1]), looseness);
    addLayer(stem.hits[stem.count - 1], filter.helix, candidate);
    for (std::uint32_t index = stem.count - 1; index-- > 0;) {
      const Point& hit = point(stem.hits[index]);
      filter.advance(*geometry_.field, filter.helix.stepTowards(hit.at));
      take(filter, hit, 1);
      addLayer(stem.hits[index], filter.helix, candidate);
    }

    // A particle can stop at any layer, so the best ending may leave out a few doubtful hits.
    Ending best{candidate.count, candidate.holes, candidate.score + stopScore};
    Navigator navigator(geometry_, filter.helix, point(stem.hits[0]).layer, 1);
    float chi2 = stem.chi2;
    Gap gap;
    while (candidate.count < mostWholeTrackHits && gap.holes <= mostHolesInRow) {
      const Step step = search(navigator, filter, noiseScale(chi2, bitCount(candidate.layerStarts)), -1e9F, 1);
      if (step.layer == Navigator::noLayer) break;
      if (step.hit == noHit) {
        gap.add(step);
        continue;
      }
      addLayer(step.hit, filter.helix, candidate);
      candidate.score += gap.score + step.score;
      candidate.holes += gap.holes;
      chi2 += step.chi2;
      gap = {};
      if (candidate.score + stopScore > best.score)
        best = {candidate.count, candidate.holes, candidate.score + stopScore};
    }
    if (candidate.score + gap.score > best.score)
      best = {candidate.count, candidate.holes, candidate.score + gap.score};
    candidate.count = best.count;
    candidate.holes = best.holes;
    candidate.score = best.score;
    candidate.kept = ~0U >> (32 - best.count);
    candidate.layerStarts &= candidate.kept;
  }

 private:
  static constexpr float looseness = 0.05F;
  static constexpr std::uint32_t mostHolesInRow = 1;
  static constexpr float stopScore = -3.5F;
  static constexpr float lateStartScore = -1;

  // What happened on one layer.
  struct Step {
    std::uint32_t layer;
    std::uint32_t hit;
    float score;
    float chi2;
  };

  // The layers since the last hit.
  struct Gap {
    std::uint32_t holes = 0;
    float score = 0;

    PENSTOCK_HOST_DEVICE void add(const Step& step) {
      holes += step.score < 0 ? 1 : 0;
      score += step.score;
    }
  };

  struct Ending {
    std::uint32_t count;
    std::uint32_t holes;
    float score;
  };

  PENSTOCK_HOST_DEVICE const Point& point(std::uint32_t row) const { return scene_.grid.points[row]; }

  // A slow proton scatters more than the pion that the filter assumes. The track's chi2 so far says by how much.
  PENSTOCK_HOST_DEVICE static float noiseScale(float chi2, std::uint32_t layers) {
    constexpr float priorFreedoms = 6;
    return clamped((priorFreedoms + chi2) / (priorFreedoms + static_cast<float>(2 * layers - 5)), 0.7F, 6);
  }

  // Even a perfect layer can lose a hit to another track, or to a hard scatter.
  PENSTOCK_HOST_DEVICE float holeScore(std::uint32_t layer) const {
    return quickLog(1.01F - geometry_.layers[layer].efficiency);
  }

  // The filter is beside the hit.
  PENSTOCK_HOST_DEVICE Residual take(Filter<float>& filter, const Point& hit, float sense) const {
    const Offset offset = filter.helix.offsetOf(hit);
    const Residual residual = filter.compare(offset);
    filter.include(offset);
    filter.cross(geometry_, hit.layer, sense);
    return residual;
  }

  // Goes on to the next layer, and takes its best hit if that is better than none and gains at least `leastGain`.
  PENSTOCK_HOST_DEVICE Step search(Navigator& navigator, Filter<float>& filter, float scale, float leastGain,
                                   float sense) const {
    const auto [layer, length] = navigator.next(filter.helix);
    if (layer == Navigator::noLayer) return {layer, noHit, 0, 0};
    navigator.leave(layer);
    filter.advance(*geometry_.field, length);
    const Window window(scene_, layer, filter.helix,
                        scale * filter.covariance(Filter<float>::Left, Filter<float>::Left),
                        scale * filter.covariance(Filter<float>::Up, Filter<float>::Up));
    BestHit best;
    window.forEachHit([&](std::uint32_t row) {
      best.offer(row, filter.compare(filter.helix.offsetOf(point(row))), Window::mostChi2 * scale);
    });
    const float missed = window.isCovered() ? holeScore(layer) : 0;
    if (best.row != noHit) {
      const float gain = quickLog(geometry_.layers[layer].efficiency * best.density(scale) /
                                  scene_.densityAcross(layer, filter.helix, window.radius()));
      if (gain > larger(missed, leastGain)) {
        filter.advance(*geometry_.field, filter.helix.stepTowards(point(best.row).at));
        take(filter, point(best.row), sense);
        return {layer, best.row, gain, best.residual.chi2};
      }
    }
    filter.cross(geometry_, layer, sense);
    return {layer, noHit, missed, 0};
  }

  PENSTOCK_HOST_DEVICE void addLayer(std::uint32_t main, const Helix& helix, Candidate& candidate) const {
    if (candidate.count == mostWholeTrackHits) return;
    const LayerHits hits(scene_, main, helix, scene_.passage(point(main).layer, helix).angleVariance + 1e-6F);
    candidate.layerStarts |= 1U << candidate.count;
    for (std::uint32_t index = 0; index < hits.count && candidate.count < mostWholeTrackHits; ++index) {
      candidate.hits[candidate.count++] = hits.rows[index];
    }
    candidate.score += hits.score;
  }

  const Scene& scene_;
  const Geometry& geometry_;
};

}  // namespace penstock::tracking
