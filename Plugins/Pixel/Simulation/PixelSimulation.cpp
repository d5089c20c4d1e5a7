#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "Framework/Module.h"
#include "Framework/Parallel.h"
#include "Plugins/Pixel/Raw/HeldWords.h"
#include "Plugins/Pixel/Raw/RawFile.h"
#include "Plugins/Pixel/Simulation/Simulator.h"

namespace penstock::pixel {
namespace {

using simulation::SimulatedEvent;

// The keys on which the simulated detector's conditions depend.
class FlawKeys {
 public:
  explicit FlawKeys(Component* owner) : owner_(owner) {}

  simulation::Flaws flaws(double misalignment = 0) const { return {*seed_, *deadShare_, misalignment}; }

 private:
  Component* owner_;
  Parameter<std::uint64_t> seed_{owner_, "detector_seed", 1,
                                 "Decides which modules are dead, and where each has moved"};
  Parameter<double> deadShare_{owner_, "dead_modules", 0.02, "Share of the modules that give no data", Range{0, 1}};
};

class PixelSimulation : public Source {
 public:
  void check() const override {
    constexpr double mostPooledCollisions = 500'000;  // about 10 GB
    if (*pool_ * (*pileup_ + 1) > mostPooledCollisions) {
      throw UsageError(fmt::format("a pool of {} events at pile-up {} would hold more than {} collisions; lower `pool`",
                                   *pool_, *pileup_, mostPooledCollisions));
    }
  }

  void prepare(Setup& setup) override {
    simulator_ = std::make_unique<simulation::Simulator>(simulation::Settings{
        *seed_, *pileup_, *beamLength_, *materialScale_, *noisePixels_, *beamWidth_, flawKeys_.flaws(*misalignment_)});
    conditions_.publish(setup, simulator_->conditions());
    pooled_.resize(*pool_);
    parallelFor(pooled_.size(), [this](std::size_t number) {
      pooled_[number] = std::make_unique<SimulatedEvent>(simulator_->simulate(number));
    });
    pooledWords_.create(setup, words_, pooled_.size(),
                        [&](std::size_t number) { return pooled_[number]->raw.words.size; });
    parallelFor(pooled_.size(), [this](std::size_t number) {
      const Buffer<RawWords> words = std::move(pooled_[number]->raw.words);
      std::copy_n(words.word, words.size, pooledWords_[number].word);
    });
  }

  std::uint64_t size() const override { return endless; }

  void produce(Event& event) const override {
    writePlainHeader(event.number(), event.create(header_, 1));
    if (pooled_.empty()) {
      SimulatedEvent simulated = simulator_->simulate(event.number());
      event.create(words_) = std::move(simulated.raw.words);
      forEachOtherOutput(simulated, [&](const auto& output, auto& rows) { event.create(output) = std::move(rows); });
    } else {
      const std::size_t place = event.number() % pooled_.size();
      event.lend(words_, pooledWords_[place]);
      forEachOtherOutput(*pooled_[place], [&](const auto& output, const auto& rows) { event.lend(output, rows); });
    }
  }

 private:
  template <class Publish>
  void forEachOtherOutput(SimulatedEvent& simulated, const Publish& publish) const {
    publish(fragments_, simulated.raw.fragments);
    publish(collisions_, simulated.generated.collisions);
    publish(particles_, simulated.generated.particles);
    publish(crossings_, simulated.crossings);
    publish(digiOrigins_, simulated.raw.origins);
  }

  Parameter<std::uint64_t> seed_{this, "seed", 1, "With an event's number, it decides the whole event"};
  Parameter<double> pileup_{this, "pileup", 50, "Mean number of soft collisions beside the hard one", Range{0, 2000}};
  Parameter<std::uint32_t> pool_{
      this, "pool", 0, "Events to simulate before the job starts and then cycle through; 0 simulates each anew",
      Range{0, 100'000}};
  Parameter<double> beamLength_{this, "beam_length", 3.5, "Standard deviation of the collisions' z, cm", Range{0, 20}};
  Parameter<double> beamWidth_{this, "beam_width", 0.0015, "The same for their x and y, cm", Range{0, 0.5}};
  Parameter<double> misalignment_{
      this, "misalignment", 0.002,
      "Standard deviation of each module's shift along each axis, unknown to the conditions, cm", Range{0, 0.05}};
  FlawKeys flawKeys_{this};
  Parameter<double> materialScale_{this, "material_scale", 1,
                                   "Factor on the material that scatters particles; 0 leaves exact helices",
                                   Range{0, 10}};
  Parameter<double> noisePixels_{this, "noise_pixels", 100, "Mean number of pixels in an event that fire by themselves",
                                 Range{0, 1e6}};

  Output<RawWords> words_{this, "words", "The memory that the fragments lie in"};
  Output<Fragments> fragments_{this, "fragments", "What each FED sent"};
  Output<RawHeader> header_{this, "header", "Run 1, luminosity block 1, and the event's number plus 1"};
  Output<Collisions> collisions_{this, "collisions", "The true vertices"};
  Output<Particles> particles_{this, "particles", "The charged particles"};
  Output<Crossings> crossings_{this, "crossings", "Where the particles crossed sensors"};
  Output<DigiOrigins> digiOrigins_{this, "digi_origins", "The crossing behind each digi"};
  ConditionsOutputs conditions_{this};

  std::unique_ptr<simulation::Simulator> simulator_;
  std::vector<std::unique_ptr<SimulatedEvent>> pooled_;  // without their words
  HeldWords pooledWords_;
};

PENSTOCK_REGISTER(PixelSimulation, "Endless simulated collisions in an idealised CMS Phase-1 pixel detector");

class PixelSimulatedConditions : public ConditionsSource {
 public:
  void prepare(Setup& setup) override {
    conditions_.publish(setup, simulation::Readout(simulation::knownGeometry(flawKeys_.flaws())).conditions());
  }

 private:
  FlawKeys flawKeys_{this};
  ConditionsOutputs conditions_{this};
};
PENSTOCK_REGISTER(PixelSimulatedConditions, "All the conditions of the simulated detector");

}  // namespace
}  // namespace penstock::pixel
