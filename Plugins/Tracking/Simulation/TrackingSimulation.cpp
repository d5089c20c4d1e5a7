#include <algorithm>

#include "DataFormats/ToyCollisions.h"
#include "Plugins/Tracking/Detector/Alignment.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Events/EventData.h"
#include "Plugins/Tracking/Simulation/Transport.h"

namespace penstock::tracking {
namespace {

class TrackingSimulation : public HitSource {
 public:
  void prepare(Setup& setup) override {
    detector_.emplace(keys_.read());
    conditions_.publish(setup, *detector_);
    detector_->placements =
        placementsOf(detector_->modules, namedModulesOf(*detector_), *misalignment_, {detector_->description().unit});
    transport_.emplace(*detector_);
    fillPool(endless);
  }

  std::vector<std::filesystem::path> inputFiles() const override { return filesOf(detector_); }
  std::uint64_t size() const override { return endless; }

 private:
  EventData make(std::uint64_t number) const override {
    Random random(*seed_, number);
    EventData event;
    generate(random, event);
    std::vector<ModuleCrossing> crossings;
    for (std::size_t row = 0; row < event.particles.size; ++row)
      transport_->follow(event.particles, row, random, crossings);
    for (std::uint32_t count = random.poisson(*noiseHits_); count > 0; --count) {
      const std::uint32_t index = random.below(static_cast<std::uint32_t>(detector_->modules.size()));
      const DetectorModule& module = detector_->modules[index];
      const double v = random.uniform(-1, 1);
      const double u = random.uniform(-1, 1) * std::lerp(module.halfWidths[0], module.halfWidths[1], (v + 1) / 2);
      crossings.push_back({index, noRow, u, v * module.halfLength, 0, 0});
    }
    // As a detector is read out, so that the order gives no truth away.
    std::ranges::sort(crossings, {},
                      [](const ModuleCrossing& each) { return std::tuple(each.module, each.u, each.v); });
    for (const ModuleCrossing& crossing : crossings) measure(crossing, random, event);
    event.countHits(detector_->modules.data());
    return event;
  }

  void generate(Random& random, EventData& event) const {
    const Beam& beam = detector_->setting.beam;
    pixel::ToyCollisions toy({*pileup_, beam.length, *maxEta_, *secondaries_}, random);
    std::vector<Vector> shifts;
    for (std::size_t row = 0; row < toy.collisions.size; ++row) {
      shifts.push_back(beam.centre + Vector{static_cast<float>(random.normal(beam.width)),
                                            static_cast<float>(random.normal(beam.width)), 0});
      toy.collisions.z[row] += beam.centre.z;
    }
    const ConstView<pixel::Particles> from = toy.particles;
    Buffer<TrueParticles>& particles = event.particles;
    for (std::size_t row = 0; row < from.size; ++row) {
      if (from.pt[row] < *minPt_) continue;
      const std::size_t at = particles.append();
      const Vector start = Vector{from.x[row], from.y[row], from.z[row]} + shifts[from.collision[row]];
      particles.id[at] = at + 1;
      particles.collision[at] = from.collision[row];
      particles.primary[at] = from.primary[row];
      particles.charge[at] = from.charge[row];
      particles.pt[at] = from.pt[row];
      particles.eta[at] = from.eta[row];
      particles.phi[at] = from.phi[row];
      particles.x[at] = start.x;
      particles.y[at] = start.y;
      particles.z[at] = start.z;
    }
    event.collisions = std::move(toy.collisions);
  }

  void measure(const ModuleCrossing& crossing, Random& random, EventData& event) const {
    const DetectorModule& module = detector_->modules[crossing.module];
    const bool isSeen = random.uniform(0, 1) < detector_->layers[module.layer].efficiency;
    const double depth = random.normal(module.errors[2]);
    const double u = crossing.u + random.normal(module.errors[0]) + depth * crossing.uSlope;
    const double v = crossing.v + random.normal(module.errors[1]) + depth * crossing.vSlope;
    if (!isSeen || !detector_->placements[crossing.module].isLive) return;
    const std::size_t row = event.hits.append();
    const double halfWidth = std::max(module.halfWidths[0], module.halfWidths[1]);
    event.hits.id[row] = row + 1;
    event.hits.module[row] = crossing.module;
    event.hits.u[row] = static_cast<float>(std::clamp(u, -halfWidth, halfWidth));
    event.hits.v[row] = std::clamp(static_cast<float>(v), -module.halfLength, module.halfLength);
    event.hits.u_error[row] = event.hits.v_error[row] = 0;
    event.origins.append();
    event.origins.particle[row] = crossing.particle;
    event.origins.known[row] = 1;
  }

  DetectorKeys keys_{this};
  DetectorOutputs conditions_{this};
  Parameter<std::uint64_t> seed_{this, "seed", 1, "With an event's number, it decides the whole event"};
  Parameter<double> pileup_{this, "pileup", 50, "Mean number of soft collisions beside the hard one", Range{0, 10'000}};
  Parameter<double> maxEta_{this, "max_eta", 3.2, "The particles are flat in |eta| up to this", Range{0.01, 6}};
  Parameter<float> minPt_{this, "min_pt", 0.15F, "Softer particles are left out, GeV", Range{0, 1000}};
  Parameter<double> secondaries_{this, "secondaries", 0.1, "Particles that start away from the beam, for each primary",
                                 Range{0, 10}};
  Parameter<double> noiseHits_{this, "noise_hits", 100, "Mean number of hits in an event that no particle made",
                               Range{0, 1e7}};
  Parameter<std::filesystem::path> misalignment_{
      this,
      "misalignment",
      {},
      "Where the modules really are: a table as for TrackingAlignment, in the detector's unit"};
  std::optional<Detector> detector_;
  std::optional<Transport> transport_;
};

PENSTOCK_REGISTER(TrackingSimulation, "Endless simulated collisions in any detector, as hits with their truth");

}  // namespace
}  // namespace penstock::tracking
