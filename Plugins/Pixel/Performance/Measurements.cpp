#include "Plugins/Pixel/Performance/Measurements.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "Framework/Encoding.h"

namespace penstock::pixel::performance {
namespace {

constexpr double micronsPerCm = 1e4;

Edges ptEdges() { return {0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 5, 10, 20}; }
Edges particleCountEdges() { return {0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 8.5, 10.5, 13.5, 16.5, 20.5, 30.5}; }

// Zero for a secondary, which is not sought.
int layersOfPrimary(ConstView<Particles> particles, std::size_t particle) {
  return particles.primary[particle] != 0 ? std::popcount(particles.layers[particle]) : 0;
}

}  // namespace

Measurements::TrackRate::TrackRate() : byPt(ptEdges()), byEta(evenEdges(32, -3.2, 3.2)) {}

Measurements::FitParameter::FitParameter() : central(ptEdges()), forward(ptEdges()) {}

Measurements::Measurements() : vertexEfficiency_(particleCountEdges()), vertexResolution_(particleCountEdges()) {}

void Measurements::add(const Truth& truth, const Reconstruction& found, const Matches& matches) {
  ++events_;
  digis_ += static_cast<double>(found.digis.size);
  hits_ += static_cast<double>(found.hits.size);
  tuplets_ += static_cast<double>(found.tracks.size);
  vertices_ += static_cast<double>(found.vertices.size);
  addHits(truth, found.hits, matches);
  addTracks(truth.particles, found.tracks, matches);
  addVertices(truth, found.vertices, matches);
}

template <class Visit>
void Measurements::forEachSum(Visit visit) {
  for (double* total : {&events_, &digis_, &hits_, &tuplets_, &vertices_}) visit(*total);
  for (TrackRate* rate : {&fourLayerEfficiency_, &threeLayerEfficiency_, &fakes_, &duplicates_}) {
    rate->byPt.forEachSum(visit);
    rate->byEta.forEachSum(visit);
  }
  for (FitParameter& parameter : parameters_) {
    parameter.central.forEachSum(visit);
    parameter.forward.forEachSum(visit);
    parameter.pulls.forEachSum(visit);
  }
  for (Pulls* pulls : {&hitXPulls_, &hitYPulls_, &vertexPulls_}) pulls->forEachSum(visit);
  vertexEfficiency_.forEachSum(visit);
  vertexResolution_.forEachSum(visit);
  for (auto* fraction : {&longFakes_, &findableVertices_, &fakeVertices_, &duplicateVertices_, &primaryVertices_}) {
    visit(*fraction);
  }
}

std::vector<std::string> Measurements::exportSums() const {
  std::vector<std::string> sums;
  Measurements(*this).forEachSum([&](const auto& sum) { sums.push_back(encode(sum)); });
  return sums;
}

void Measurements::addSums(const std::vector<std::string>& sums) {
  std::size_t next = 0;
  forEachSum([&]<class Sum>(Sum& sum) { sum += decode<Sum>(sums.at(next++)); });
}

// Only the hits of particles that have a track count: the errors are not meant for soft, grazing ones.
void Measurements::addHits(const Truth& truth, ConstView<Hits> hits, const Matches& matches) {
  std::vector<bool> tracked(truth.particles.size);
  for (const std::int32_t particle : matches.particleOfTrack) {
    if (particle != noRow) tracked[particle] = true;
  }
  for (std::size_t hit = 0; hit < hits.size; ++hit) {
    const std::int32_t crossing = matches.crossingOfHit[hit];
    if (crossing == noRow || !tracked[truth.crossings.particle[crossing]]) continue;
    hitXPulls_.fill((hits.x_local[hit] - truth.crossings.x_local[crossing]) / std::sqrt(hits.x_variance[hit]));
    hitYPulls_.fill((hits.y_local[hit] - truth.crossings.y_local[crossing]) / std::sqrt(hits.y_variance[hit]));
  }
}

void Measurements::addTracks(ConstView<Particles> particles, ConstView<Tracks> tracks, const Matches& matches) {
  std::vector<bool> tracked(particles.size);
  for (std::size_t track = 0; track < tracks.size; ++track) {
    if (tracks.quality[track] != looseTrack) continue;
    const std::int32_t particle = matches.particleOfTrack[track];
    const bool fake = particle == noRow;
    const bool duplicate = !fake && tracked[particle];
    fakes_.byPt.fill(tracks.pt[track], fake);
    fakes_.byEta.fill(tracks.eta[track], fake);
    if (tracks.hits[track][3] != noRow) longFakes_(fake);
    duplicates_.byPt.fill(tracks.pt[track], duplicate);
    duplicates_.byEta.fill(tracks.eta[track], duplicate);
    if (fake) continue;
    tracked[particle] = true;
    if (particles.primary[particle] != 0) addFit(particles, particle, tracks, track);
  }
  for (std::size_t particle = 0; particle < particles.size; ++particle) {
    const int layers = layersOfPrimary(particles, particle);
    if (layers < 3) continue;
    TrackRate& efficiency = layers == 3 ? threeLayerEfficiency_ : fourLayerEfficiency_;
    efficiency.byPt.fill(particles.pt[particle], tracked[particle]);
    if (particles.pt[particle] > fastPt) efficiency.byEta.fill(particles.eta[particle], tracked[particle]);
  }
}

// A primary starts on the beam line, so its start is its perigee.
void Measurements::addFit(ConstView<Particles> particles, std::int32_t particle, ConstView<Tracks> tracks,
                          std::size_t track) {
  const double pt = particles.pt[particle];
  const double eta = particles.eta[particle];
  const std::array<double, 5> residuals{
      std::remainder(tracks.phi[track] - particles.phi[particle], 2 * std::numbers::pi), tracks.tip[track],
      tracks.q_over_pt[track] - particles.charge[particle] / pt, tracks.cot_theta[track] - std::sinh(eta),
      tracks.zip[track] - particles.z[particle]};
  const std::array<double, 5> plottedUnits{1e3, micronsPerCm, 100 * pt, 1e3, micronsPerCm};
  for (std::uint32_t index = 0; index < residuals.size(); ++index) {
    FitParameter& parameter = parameters_[index];
    (std::abs(eta) < centralEta ? parameter.central : parameter.forward)
        .fill(pt, residuals[index] * plottedUnits[index]);
    parameter.pulls.fill(residuals[index] / std::sqrt(tracks.covariance[track][varianceIndex(index)]));
  }
}

void Measurements::addVertices(const Truth& truth, ConstView<Vertices> vertices, const Matches& matches) {
  std::vector<int> fastParticles(truth.collisions.size);
  for (std::size_t particle = 0; particle < truth.particles.size; ++particle) {
    if (layersOfPrimary(truth.particles, particle) >= 4 && truth.particles.pt[particle] > fastPt) {
      ++fastParticles[truth.particles.collision[particle]];
    }
  }
  std::vector<std::int32_t> largestVertex(truth.collisions.size, noRow);
  for (std::size_t vertex = 0; vertex < vertices.size; ++vertex) {
    const std::int32_t collision = matches.collisionOfVertex[vertex];
    fakeVertices_(collision == noRow);
    duplicateVertices_(collision != noRow && largestVertex[collision] != noRow);
    if (collision == noRow) continue;
    std::int32_t& largest = largestVertex[collision];
    if (largest == noRow || vertices.ndof[vertex] > vertices.ndof[largest]) largest = static_cast<std::int32_t>(vertex);
  }
  for (std::size_t collision = 0; collision < truth.collisions.size; ++collision) {
    const std::int32_t vertex = largestVertex[collision];
    vertexEfficiency_.fill(fastParticles[collision], vertex != noRow);
    if (fastParticles[collision] >= findableParticles) findableVertices_(vertex != noRow);
    if (vertex == noRow) continue;
    const double residual = vertices.z[vertex] - truth.collisions.z[collision];
    vertexResolution_.fill(fastParticles[collision], residual * micronsPerCm);
    vertexPulls_.fill(residual * std::sqrt(vertices.weight[vertex]));
  }
  primaryVertices_(vertices.size > 0 && matches.collisionOfVertex[vertices.by_sum_pt2[vertices.size - 1]] == 0);
}

}  // namespace penstock::pixel::performance
