#include "Plugins/Tracking/Pixel/PixelTruth.h"

#include <bit>

#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking {

std::vector<std::int32_t> PixelTruthInputs::translate(const Event& event, Buffer<TrueParticles>& particles,
                                                      Buffer<HitOrigins>& origins) const {
  const auto from = event.get(particles_);
  particles.resize(from.size);
  for (std::size_t row = 0; row < from.size; ++row) {
    particles.id[row] = row + 1;
    particles.collision[row] = from.collision[row];
    particles.primary[row] = from.primary[row];
    particles.charge[row] = from.charge[row];
    particles.pt[row] = from.pt[row];
    particles.eta[row] = from.eta[row];
    particles.phi[row] = from.phi[row];
    particles.x[row] = from.x[row];
    particles.y[row] = from.y[row];
    particles.z[row] = from.z[row];
    particles.hits[row] = 0;
    particles.layers[row] = std::popcount(from.layers[row]);
  }

  const auto charges = event.get(digis);
  const auto digiOrigins = event.get(digiOrigins_);
  const auto links = event.get(digiLinks_);
  const auto passages = event.get(crossings);
  requireSameChain(digiOrigins.size == charges.size && links.size == charges.size);
  std::vector<Ballot> ballots(event.get(hits).size);
  for (std::size_t digi = 0; digi < charges.size; ++digi) {
    if (links.cluster[digi] == noRow) continue;
    const std::int32_t crossing = checkedRowOrNone(digiOrigins.crossing[digi], passages.size);
    ballots[checkedRow(links.cluster[digi], ballots.size())].vote(crossing, charges.charge[digi]);
  }
  std::vector<std::int32_t> crossingOfHit;
  origins.resize(ballots.size());
  for (std::size_t hit = 0; hit < ballots.size(); ++hit) {
    const std::int32_t crossing = crossingOfHit.emplace_back(ballots[hit].winnerAbove(0));
    origins.particle[hit] = crossing == noRow ? noRow : checkedRow(passages.particle[crossing], particles.size);
    origins.known[hit] = 1;
    if (origins.particle[hit] != noRow) ++particles.hits[origins.particle[hit]];
  }
  return crossingOfHit;
}

namespace {

class PixelTruth : public Module {
 public:
  void produce(Event& event) const {
    inputs_.translate(event, event.create(particles_), event.create(origins_));
    const ConstView<Collisions> collisions = event.get(collisionsIn_);
    std::copy_n(collisions.z, collisions.size, event.create(collisions_, collisions.size).z);
  }

 private:
  PixelTruthInputs inputs_{this};
  Input<Collisions> collisionsIn_{this, "truth", "The true vertices"};
  Output<Collisions> collisions_{this, "collisions", "The same vertices"};
  Output<TrueParticles> particles_{this, "particles", "The same particles"};
  Output<HitOrigins> origins_{this, "origins", "The particle that gave each hit most of its charge"};
};
PENSTOCK_REGISTER(PixelTruth, "The pixel simulation's truth for each hit, in the form that any detector has");

}  // namespace
}  // namespace penstock::tracking
