#include "Plugins/Pixel/Simulation/Generator.h"

#include "Plugins/Pixel/Simulation/Helix.h"
#include "Plugins/Pixel/Simulation/Random.h"

namespace penstock::pixel::simulation {
namespace {

constexpr double etaLimit = 3.2;

// pT follows pT * (1 + pT / scale)^-power, the form that fits hadron collisions.
struct Spectrum {
  double mean;
  double power;

  double draw(Random& random) const {
    const double numerator = random.gamma(2, mean);
    return numerator / random.gamma(power - 2, (power - 2) / (power - 3));
  }
};

struct CollisionKind {
  double meanPrimaries;
  double multiplicityShape;  // of a negative binomial: the smaller, the broader
  Spectrum spectrum;
};

constexpr CollisionKind hardCollision{130, 8, {1.5, 4.5}};
constexpr CollisionKind softCollision{42.5, 1.5, {0.52, 7}};

// Secondaries stand for decays, conversions and nuclear interactions. Their rate is set to give the occupancy of CMS.
constexpr double secondariesPerPrimary = 0.78;
constexpr Spectrum secondarySpectrum{0.3, 7};
constexpr double meanSecondaryRadius = 4;
constexpr double secondaryDeflection = 0.3;  // in phi and in eta

// Anything softer would stop in the first material.
constexpr double leastPt = 0.03;

struct Start {
  Vector position;
  double pt;
  double eta;
  double phi;
};

Start drawPrimary(const Spectrum& spectrum, double z, Random& random) {
  return {{0, 0, z}, spectrum.draw(random), random.uniform(-etaLimit, etaLimit), random.uniform(0, fullTurn)};
}

// It appears on the straight path of an unseen neutral particle.
Start drawSecondary(double z, Random& random) {
  Start start = drawPrimary(secondarySpectrum, z, random);
  const Vector flight{std::cos(start.phi), std::sin(start.phi), std::sinh(start.eta)};
  start.position = start.position + flight * random.exponential(meanSecondaryRadius);
  start.eta += random.normal(secondaryDeflection);
  start.phi += random.normal(secondaryDeflection);
  return start;
}

void addCollision(const CollisionKind& kind, float z, Random& random, GeneratedEvent& event) {
  const std::size_t collision = event.collisions.append();
  event.collisions.z[collision] = z;
  const double activity = random.gamma(kind.multiplicityShape, kind.meanPrimaries);
  const std::uint32_t primaries = random.poisson(activity);
  const std::uint32_t secondaries = random.poisson(activity * secondariesPerPrimary);
  Buffer<Particles>& particles = event.particles;
  for (std::uint32_t made = 0; made < primaries + secondaries; ++made) {
    const bool primary = made < primaries;
    const Start start = primary ? drawPrimary(kind.spectrum, z, random) : drawSecondary(z, random);
    if (start.pt < leastPt) continue;
    const std::size_t row = particles.append();
    particles.collision[row] = static_cast<std::int32_t>(collision);
    particles.primary[row] = primary ? 1 : 0;
    particles.charge[row] = random.below(2) == 0 ? 1 : -1;
    particles.pt[row] = static_cast<float>(start.pt);
    particles.eta[row] = static_cast<float>(start.eta);
    particles.phi[row] = static_cast<float>(std::remainder(start.phi, fullTurn));
    particles.x[row] = static_cast<float>(start.position.x);
    particles.y[row] = static_cast<float>(start.position.y);
    particles.z[row] = static_cast<float>(start.position.z);
    particles.layers[row] = 0;
  }
}

}  // namespace

GeneratedEvent generate(double pileup, double beamLength, Random& random) {
  GeneratedEvent event{Buffer<Collisions>(), Buffer<Particles>()};
  const std::uint32_t collisions = 1 + random.poisson(pileup);
  for (std::uint32_t collision = 0; collision < collisions; ++collision) {
    const auto z = static_cast<float>(random.normal(beamLength));
    addCollision(collision == 0 ? hardCollision : softCollision, z, random, event);
  }
  return event;
}

}  // namespace penstock::pixel::simulation
