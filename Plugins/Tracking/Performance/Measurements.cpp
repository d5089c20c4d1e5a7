#include "Plugins/Tracking/Performance/Measurements.h"

#include <cmath>
#include <numbers>

#include "Framework/Encoding.h"
#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking::performance {
namespace {

constexpr double micronsPerCm = 1e4;

Edges ptEdges() { return {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 5, 10, 20}; }
Edges particleCountEdges() { return {0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 8.5, 10.5, 13.5, 16.5, 20.5, 30.5}; }

// Zero for a secondary, which is not sought.
int layersOfPrimary(ConstView<TrueParticles> particles, std::size_t particle) {
  return particles.primary[particle] != 0 ? static_cast<int>(particles.layers[particle]) : 0;
}

}  // namespace

Measurements::TrackRate::TrackRate() : byPt(ptEdges()), byEta(evenEdges(40, -4, 4)) {}

Measurements::FitParameter::FitParameter() : central(ptEdges()), forward(ptEdges()) {}

Measurements::Measurements() : vertexEfficiency_(particleCountEdges()), vertexResolution_(particleCountEdges()) {}

std::vector<std::int32_t> JudgedEvent::collisionsOfVertices() const {
  std::vector<Ballot> ballots(vertices->size);
  for (const JudgedTrack& track : tracks) {
    if (track.vertex == noRow) continue;
    const std::int32_t collision = track.particle == noRow ? noRow : particles.collision[track.particle];
    ballots[checkedRow(track.vertex, ballots.size())].vote(checkedRowOrNone(collision, collisions.size));
  }
  std::vector<std::int32_t> winners;
  for (const Ballot& ballot : ballots) winners.push_back(ballot.winnerAbove(0.5));
  return winners;
}

void Measurements::add(const JudgedEvent& event) {
  for (const JudgedTrack& track : event.tracks) {
    checkedRowOrNone(track.particle, event.particles.size);
    for (const std::int32_t hit : track.hits) checkedRow(hit, event.hits);
  }
  digis_(event.digis);
  hits_(event.hits);
  tuplets_(event.tuplets);
  tracks_(event.tracks.size());
  for (const auto [x, y] : event.hitPulls) hitXPulls_.fill(x), hitYPulls_.fill(y);
  addTracks(event);
  if (event.vertices) addVertices(event);
}

template <class Visit>
void Measurements::forEachSum(Visit visit) {
  for (Counts* counts : {&digis_, &hits_, &tuplets_, &tracks_, &vertices_}) visit(*counts);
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

void Measurements::addTracks(const JudgedEvent& event) {
  const ConstView<TrueParticles> particles = event.particles;
  std::vector<bool> tracked(particles.size);
  for (const JudgedTrack& track : event.tracks) {
    const bool fake = track.particle == noRow;
    const bool duplicate = !fake && tracked[track.particle];
    fakes_.byPt.fill(track.pt, fake);
    if (track.hits.size() > 3) longFakes_(fake);
    duplicates_.byPt.fill(track.pt, duplicate);
    if (track.pt > fastPt) {
      fakes_.byEta.fill(track.eta, fake);
      duplicates_.byEta.fill(track.eta, duplicate);
    }
    if (fake) continue;
    tracked[track.particle] = true;
    if (particles.primary[track.particle] != 0 && track.pt > 0) addFit(event, track);
  }
  for (std::size_t particle = 0; particle < particles.size; ++particle) {
    const int layers = layersOfPrimary(particles, particle);
    if (layers < 3) continue;
    TrackRate& efficiency = layers == 3 ? threeLayerEfficiency_ : fourLayerEfficiency_;
    efficiency.byPt.fill(particles.pt[particle], tracked[particle]);
    if (particles.pt[particle] > fastPt) efficiency.byEta.fill(particles.eta[particle], tracked[particle]);
  }
}

// A primary starts so near the beam line that its path is straight from there to its closest approach.
void Measurements::addFit(const JudgedEvent& event, const JudgedTrack& track) {
  const ConstView<TrueParticles> particles = event.particles;
  const double pt = particles.pt[track.particle];
  const double eta = particles.eta[track.particle];
  const double phi = particles.phi[track.particle];
  const double x = particles.x[track.particle] - event.beam.x;
  const double y = particles.y[track.particle] - event.beam.y;
  const std::array<double, 5> truth{
      phi, x * std::sin(phi) - y * std::cos(phi), particles.charge[track.particle] / pt, std::sinh(eta),
      particles.z[track.particle] - std::sinh(eta) * (x * std::cos(phi) + y * std::sin(phi))};
  std::array<double, 5> residuals{};
  std::ranges::transform(track.parameters, truth, residuals.begin(), std::minus());
  residuals[0] = std::remainder(residuals[0], 2 * std::numbers::pi);
  const std::array<double, 5> plottedUnits{1e3, micronsPerCm, 100 * pt, 1e3, micronsPerCm};
  for (std::uint32_t index = 0; index < residuals.size(); ++index) {
    FitParameter& parameter = parameters_[index];
    (std::abs(eta) < centralEta ? parameter.central : parameter.forward)
        .fill(pt, residuals[index] * plottedUnits[index]);
    parameter.pulls.fill(residuals[index] / std::sqrt(track.variances[index]));
  }
}

void Measurements::addVertices(const JudgedEvent& event) {
  const ConstView<pixel::Vertices> vertices = *event.vertices;
  const std::vector<std::int32_t> collisionOfVertex = event.collisionsOfVertices();
  vertices_(vertices.size);
  std::vector<int> fastParticles(event.collisions.size);
  for (std::size_t particle = 0; particle < event.particles.size; ++particle) {
    if (layersOfPrimary(event.particles, particle) >= 4 && event.particles.pt[particle] > fastPt) {
      ++fastParticles[checkedRow(event.particles.collision[particle], fastParticles.size())];
    }
  }
  std::vector<std::int32_t> largestVertex(event.collisions.size, noRow);
  for (std::size_t vertex = 0; vertex < vertices.size; ++vertex) {
    const std::int32_t collision = collisionOfVertex[vertex];
    fakeVertices_(collision == noRow);
    duplicateVertices_(collision != noRow && largestVertex[collision] != noRow);
    if (collision == noRow) continue;
    std::int32_t& largest = largestVertex[collision];
    if (largest == noRow || vertices.ndof[vertex] > vertices.ndof[largest]) largest = static_cast<std::int32_t>(vertex);
  }
  for (std::size_t collision = 0; collision < event.collisions.size; ++collision) {
    const std::int32_t vertex = largestVertex[collision];
    vertexEfficiency_.fill(fastParticles[collision], vertex != noRow);
    if (fastParticles[collision] >= findableParticles) findableVertices_(vertex != noRow);
    if (vertex == noRow) continue;
    const double residual = vertices.z[vertex] - event.collisions.z[collision];
    vertexResolution_.fill(fastParticles[collision], residual * micronsPerCm);
    vertexPulls_.fill(residual * std::sqrt(vertices.weight[vertex]));
  }
  if (event.collisions.size == 0) return;
  primaryVertices_(vertices.size > 0 &&
                   collisionOfVertex[checkedRow(vertices.by_sum_pt2[vertices.size - 1], vertices.size)] == 0);
}

}  // namespace penstock::tracking::performance
