#pragma once

// The model of hadron collisions that fills the truth of every simulated detector.

#include <cmath>
#include <numbers>

#include "DataFormats/Truth.h"
#include "Framework/Buffer.h"
#include "Framework/Random.h"

namespace penstock::pixel {

// One hard collision and a Poisson number of soft ones, all on the z axis.
class ToyCollisions {
 public:
  struct Settings {
    double pileup;
    double beamLength;  // the standard deviation of the collisions' z
    double etaLimit;
    double secondariesPerPrimary;  // they stand for decays, conversions and nuclear interactions
  };

  ToyCollisions(const Settings& settings, Random& random) {
    const std::uint32_t count = 1 + random.poisson(settings.pileup);
    for (std::uint32_t collision = 0; collision < count; ++collision) {
      const auto z = static_cast<float>(random.normal(settings.beamLength));
      add(collision == 0 ? hardCollision : softCollision, z, settings, random);
    }
  }

  Buffer<Collisions> collisions;
  Buffer<Particles> particles;

 private:
  static constexpr double fullTurn = 2 * std::numbers::pi;

  // pT follows pT * (1 + pT / scale)^-power, the form that fits hadron collisions.
  struct Spectrum {
    double mean;
    double power;

    double draw(Random& random) const {
      const double numerator = random.gamma(2, mean);
      return numerator / random.gamma(power - 2, (power - 2) / (power - 3));
    }
  };

  struct Kind {
    double meanPrimaries;
    double multiplicityShape;  // of a negative binomial: the smaller, the broader
    Spectrum spectrum;
  };

  static constexpr Kind hardCollision{130, 8, {1.5, 4.5}};
  static constexpr Kind softCollision{42.5, 1.5, {0.52, 7}};
  static constexpr Spectrum secondarySpectrum{0.3, 7};
  static constexpr double meanSecondaryRadius = 4;
  static constexpr double secondaryDeflection = 0.3;  // in phi and in eta
  static constexpr double leastPt = 0.03;             // anything softer would stop in the first material

  void add(const Kind& kind, float z, const Settings& settings, Random& random) {
    const std::size_t collision = collisions.append();
    collisions.z[collision] = z;
    const double activity = random.gamma(kind.multiplicityShape, kind.meanPrimaries);
    const std::uint32_t primaries = random.poisson(activity);
    const std::uint32_t secondaries = random.poisson(activity * settings.secondariesPerPrimary);
    for (std::uint32_t made = 0; made < primaries + secondaries; ++made) {
      const bool primary = made < primaries;
      const double pt = (primary ? kind.spectrum : secondarySpectrum).draw(random);
      const double eta = random.uniform(-settings.etaLimit, settings.etaLimit);
      const double phi = random.uniform(0, fullTurn);
      // A secondary appears on the straight path of an unseen neutral particle.
      const double flight = primary ? 0 : random.exponential(meanSecondaryRadius);
      const double etaKick = primary ? 0 : random.normal(secondaryDeflection);
      const double phiKick = primary ? 0 : random.normal(secondaryDeflection);
      if (pt < leastPt) continue;
      const std::size_t row = particles.append();
      particles.collision[row] = static_cast<std::int32_t>(collision);
      particles.primary[row] = primary ? 1 : 0;
      particles.charge[row] = random.below(2) == 0 ? 1 : -1;
      particles.pt[row] = static_cast<float>(pt);
      particles.eta[row] = static_cast<float>(eta + etaKick);
      particles.phi[row] = static_cast<float>(std::remainder(phi + phiKick, fullTurn));
      particles.x[row] = primary ? 0 : static_cast<float>(std::cos(phi) * flight);
      particles.y[row] = primary ? 0 : static_cast<float>(std::sin(phi) * flight);
      particles.z[row] = static_cast<float>(z + std::sinh(eta) * flight);
      particles.layers[row] = 0;
    }
  }
};

}  // namespace penstock::pixel
