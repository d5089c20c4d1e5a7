#include "Plugins/Tracking/Tuning/Passes.h"

#include <algorithm>
#include <atomic>

#include "Framework/Parallel.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Finder/Cpu/WholeTrackFinder.h"
#include "Plugins/Tracking/Truth/Ballot.h"
#include "Plugins/Tracking/Tuning/Windows.h"

namespace penstock::tracking {
namespace {

// What a pass is for. Nothing here is a length or a momentum, so the plan suits any detector.
struct PassPlan {
  double softShare;       // of the particles, that are too soft for it
  double displacedShare;  // of the displaced particles, that it reaches
  SeedingAim seeding;
  std::uint32_t seedsPerHit;
  double lostSeeds;  // the share of particles whose best seed may fall below its cut
  float mostSeedCut;
  float fakeCost;         // of a wrong track, in right ones
  float mostConnections;  // for each hit of an event; beyond that it aims lower. Zero is no limit
};

constexpr PassPlan passPlans[] = {
    {0.60, 0, {0.01F, 0.02F, 0.97}, 1, 0.10, 5, 20, 0},          // stiff and clean
    {0.20, 0, {0.005F, 0.05F, 0.98}, 1, 0.05, 2, 10, 0},         // most of the others
    {0.005, 0, {0.003F, 0.1F, 0.99}, 1, 0.03, 0, 6, 0},          // soft
    {0.10, 0.85, {0.003F, 0.3F, 0.98}, 2, 0.10, -3, 2, 1.5F},    // displaced
    {0.40, 0, {0.0005F, 0.5F, 0.998}, 2, 0.01, -4, 1.5F, 0.5F},  // stiff, on unusual layers
    {0.001, 0, {0.0005F, 0.6F, 0.997}, 3, 0.01, -6, 1, 1},       // whatever is left
};

float tipOf(const Path& path, const Detector& detector) {
  Helix helix = path.startIn(detector.field[0]);
  helix.glide(helix.stepTowards(detector.setting.beam.centre));
  return clamped(std::abs(helix.leftPart(helix.at - detector.setting.beam.centre)), 0, 1e3F);
}

struct Verdict {
  float score;
  std::int32_t particle;  // with the majority of its hits
  bool isClean;           // nearly all of them, and most of that particle's
  bool findsParticle;
};

class PassLearner {
 public:
  PassLearner(const Sample& sample, const Detector& detector, Tuning& tuning)
      : sample_(sample), detector_(detector), tuning_(tuning), finders_(sample.events.size()) {
    for (std::size_t event = 0; event < finders_.size(); ++event) {
      if (!finders_[event].load(geometryOf(detector), sample.events[event].hits))
        throw Error("the hits are not of this detector");
      isFound_.emplace_back(sample.events[event].particles.size);
    }
    for (const Path& path : sample.paths) {
      if (path.hits.size() < 3) continue;
      paths_.push_back(&path);
      pts_.push_back(path.pt());
      if (!path.isPrimary) displacements_.push_back(tipOf(path, detector));
    }
    if (paths_.empty()) throw Error("no true particle has hits on three layers; give more volumes");
    const float share = static_cast<float>(displacements_.size() + 1) / static_cast<float>(paths_.size() + 2);
    tuning.spectrum = {quantileOf(pts_, 0.5), std::min(share, 0.9F),
                       displacements_.empty() ? 1 : std::max(quantileOf(displacements_, 0.5), 0.01F)};
  }

  // A pass that gleans what others have left is narrowed until it is worth its time, or else left out.
  void addPass(PassPlan plan) {
    constexpr int mostAttempts = 6;
    constexpr float narrowing = 1.6F;
    if (plan.displacedShare > 0 && displacements_.empty()) return;
    earlierTracks_.clear();
    for (const WholeTrackFinder& finder : finders_) earlierTracks_.push_back(finder.tracks().size());
    for (int attempt = 0; attempt < mostAttempts && proposePass(plan); ++attempt) {
      if (const std::optional<Verdicts> verdicts = tryLastPass(plan.mostConnections)) {
        tuning_.passes.back().minScore = scoreCut(*verdicts, plan.fakeCost);
        record(tryLastPass(0).value());
        return;
      }
      tuning_.passes.pop_back();
      withdrawLastTracks();
      plan.seeding.leastShare *= narrowing;
      plan.seeding.containment = 1 - (1 - plan.seeding.containment) * narrowing;
    }
  }

  TuningOutcome outcome() {
    for (const Path* path : paths_) {
      // A path may have been completed with hits that have no truth, by which no track is judged.
      if (sample_.events[path->event].particles.layers[path->particle] < 3) continue;
      ++outcome_.particles;
      outcome_.found += isFound_[path->event][path->particle] ? 1 : 0;
    }
    return outcome_;
  }

 private:
  using Verdicts = std::vector<std::vector<Verdict>>;  // by event
  static constexpr float lowestScore = -6;

  // Appends a pass that lacks only its cut on the score. False if no layers are worth pairing.
  bool proposePass(const PassPlan& plan) {
    const float leastTargetPt = quantileOf(pts_, plan.softShare);
    const float mostTip = plan.displacedShare > 0 ? quantileOf(displacements_, plan.displacedShare) : 0;
    std::vector<Target> targets;
    for (const Path* path : paths_) {
      const bool isOfKind =
          plan.displacedShare > 0 ? !path->isPrimary && tipOf(*path, detector_) <= mostTip : path->isPrimary;
      // Those that are found here may be missed in another event, so they still count a little.
      if (isOfKind && path->pt() >= leastTargetPt)
        targets.push_back({path, isFound_[path->event][path->particle] ? 0.02F : 1});
    }
    PassSettings pass;
    pass.minPt = 0.9F * leastTargetPt;
    pass.isPrompt = plan.displacedShare == 0;
    pass.seedsPerHit = plan.seedsPerHit;
    chooseWindows(sample_, detector_, targets, plan.seeding, pass);
    if (pass.pairs.empty()) return false;
    pass.minScore = lowestScore;
    tuning_.passes.push_back(std::move(pass));
    tuning_.passes.back().minSeedScore = std::min(seedCut(targets, plan.lostSeeds), plan.mostSeedCut);
    return true;
  }

  void record(const Verdicts& verdicts) {
    for (std::size_t event = 0; event < verdicts.size(); ++event) {
      for (const Verdict& verdict : verdicts[event]) {
        ++outcome_.tracks;
        outcome_.fakes += verdict.particle == noRow ? 1 : 0;
        if (verdict.findsParticle) isFound_[event][verdict.particle] = true;
      }
    }
  }

  void withdrawLastTracks() {
    for (std::size_t event = 0; event < finders_.size(); ++event) {
      finders_[event].withdrawTracksFrom(earlierTracks_[event]);
    }
  }

  float seedCut(std::span<const Target> targets, double lostShare) const {
    constexpr float lowestSeedScore = -12;
    const PassTables tables = tuning_.tablesFor(detector_);
    const PassSettings& pass = tuning_.passes.back();
    const auto isPair = [&](const Point& inner, const Point& outer) {
      return std::ranges::any_of(pass.pairs, [&](const PairWindow& pair) {
        return pair.inner == nameOf(detector_.layers[inner.layer]) &&
               pair.outer == nameOf(detector_.layers[outer.layer]);
      });
    };
    std::vector<float> scores;
    for (const Target& target : targets) {
      const Scene scene = finders_[target.path->event].sceneFor(tables.passes.back());
      const std::vector<std::uint32_t>& hits = target.path->hits;
      std::optional<float> best;
      for (std::size_t at = 2; at < hits.size(); ++at) {
        const Point &first = scene.grid.points[hits[at - 2]], &middle = scene.grid.points[hits[at - 1]],
                    &last = scene.grid.points[hits[at]];
        if (isPair(first, middle) && isPair(middle, last))
          best = larger(Seed(scene, first, middle, last).score, best.value_or(lowestSeedScore));
      }
      if (best) scores.push_back(*best);
    }
    return quantileOf(scores, lostShare);
  }

  // Takes back what the last pass found before, and judges the tracks that it finds now. Nothing if it is over budget.
  std::optional<Verdicts> tryLastPass(float connectionsPerHit) {
    const PassTables tables = tuning_.tablesFor(detector_);
    withdrawLastTracks();
    Verdicts verdicts(finders_.size());
    std::atomic<bool> isWithinBudget = true;
    parallelFor(finders_.size(), [&](std::size_t event) {
      WholeTrackFinder& finder = finders_[event];
      const EventData& truth = sample_.events[event];
      Pass pass = tables.passes.back();
      if (connectionsPerHit > 0) {
        pass.cuts.maxConnections = static_cast<std::uint32_t>(connectionsPerHit * static_cast<float>(truth.hits.size));
      }
      if (!finder.runPass(0, pass, tables.middles, tables.pairs)) isWithinBudget = false;
      for (const WholeTrackFinder::Track& track : finder.tracks().subspan(earlierTracks_[event])) {
        Ballot ballot;
        for (std::uint32_t index = 0; index < track.hits.count; ++index) {
          const std::uint32_t hit = track.hits.hits[index];
          if (track.hits.keeps(index) && truth.origins.known[hit] != 0) ballot.vote(truth.origins.particle[hit]);
        }
        if (ballot.total() < 3) continue;
        const std::int32_t particle = ballot.winnerAbove(0.5);
        const bool finds = particle != noRow && 2 * ballot.weightOf(particle) > truth.particles.hits[particle];
        verdicts[event].push_back(
            {track.hits.keptScore(), particle, finds && ballot.winnerAbove(0.74) == particle, finds});
      }
    });
    if (isWithinBudget) return verdicts;
    if (connectionsPerHit > 0) return std::nullopt;
    throw Error("an event has too many hits to tune on");
  }

  // The cut with the best balance of right tracks and wrong ones. It is soft, so that one track does not decide it.
  static float scoreCut(const Verdicts& verdicts, float fakeCost) {
    float bestCut = 0;
    float bestBalance = std::numeric_limits<float>::lowest();
    for (float cut = lowestScore + 2; cut < 60; cut += 0.25F) {
      float balance = 0;
      for (const std::vector<Verdict>& event : verdicts) {
        for (const Verdict& verdict : event) {
          const float worth = verdict.isClean             ? 1
                              : verdict.particle == noRow ? -fakeCost
                              : verdict.findsParticle     ? 1 - fakeCost / 4
                                                          : -fakeCost / 4;
          balance += worth / (1 + std::exp(cut - verdict.score));
        }
      }
      if (balance > bestBalance) bestBalance = balance, bestCut = cut;
    }
    return bestCut;
  }

  const Sample& sample_;
  const Detector& detector_;
  Tuning& tuning_;
  std::vector<WholeTrackFinder> finders_;
  std::vector<std::size_t> earlierTracks_;  // for each event: those of the passes before the last
  std::vector<std::vector<bool>> isFound_;
  std::vector<const Path*> paths_;  // that can be found
  std::vector<float> pts_;
  std::vector<float> displacements_;
  TuningOutcome outcome_;
};

}  // namespace

TuningOutcome learnPasses(const Sample& sample, const Detector& detector, Tuning& tuning) {
  PassLearner learner(sample, detector, tuning);
  for (const PassPlan& plan : passPlans) learner.addPass(plan);
  return learner.outcome();
}

}  // namespace penstock::tracking
