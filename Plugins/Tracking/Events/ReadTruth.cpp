#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "Plugins/Tracking/Events/EventFiles.h"

namespace penstock::tracking {
namespace {

using RowsById = std::unordered_map<std::uint64_t, std::int32_t>;

RowsById readParticles(const std::filesystem::path& path, double unit, Buffer<TrueParticles>& particles) {
  const CsvTable table(path, {"particle_id", "vx", "vy", "vz", "px", "py", "pz", "q"});
  const auto id = table.column("particle_id"), charge = table.column("q");
  const auto vx = table.column("vx"), vy = table.column("vy"), vz = table.column("vz");
  const auto px = table.column("px"), py = table.column("py"), pz = table.column("pz");
  RowsById rows;
  table.forEachRow([&](const CsvTable::Row& row) {
    const std::size_t at = particles.append();
    particles.id[at] = row.whole(id);
    if (!rows.emplace(particles.id[at], at).second) row.fail("an earlier row has the same particle_id");
    const double pt = std::max(std::hypot(row.real(px), row.real(py)), 1e-9);
    particles.charge[at] = static_cast<std::int8_t>(std::clamp(std::round(row.real(charge)), -100.0, 100.0));
    particles.pt[at] = static_cast<float>(pt);
    particles.eta[at] = static_cast<float>(std::asinh(row.real(pz) / pt));
    particles.phi[at] = static_cast<float>(std::atan2(row.real(py), row.real(px)));
    particles.x[at] = static_cast<float>(row.real(vx) * unit);
    particles.y[at] = static_cast<float>(row.real(vy) * unit);
    particles.z[at] = static_cast<float>(row.real(vz) * unit);
  });
  return rows;
}

float medianOf(std::vector<float> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : values[values.size() / 2];
}

// Until a tuning has learnt it, it is judged by the particles that start near the line.
float beamWidthOf(const Detector& detector, std::vector<float> distances) {
  constexpr float nearby = 0.5F;
  constexpr float medianInWidths = 1.177F;
  if (const std::optional<Beam>& stated = detector.description().stated.beam) return stated->width;
  if (!detector.field.empty()) return detector.setting.beam.width;
  std::erase_if(distances, [](float distance) { return distance > nearby; });
  return medianOf(std::move(distances)) / medianInWidths;
}

// A primary starts on the beam line, where most particles do. Those that start at one z are of one collision.
void findCollisions(const Detector& detector, EventData& event) {
  Buffer<TrueParticles>& particles = event.particles;
  const float beamX = medianOf({particles.x, particles.x + particles.size});
  const float beamY = medianOf({particles.y, particles.y + particles.size});
  std::vector<float> distances;
  for (std::size_t row = 0; row < particles.size; ++row)
    distances.push_back(std::hypot(particles.x[row] - beamX, particles.y[row] - beamY));
  const float beamRadius = std::max(0.03F, 5 * beamWidthOf(detector, distances));
  std::map<float, double> hardness;
  for (std::size_t row = 0; row < particles.size; ++row) {
    particles.primary[row] = distances[row] < beamRadius ? 1 : 0;
    if (particles.primary[row] != 0) hardness[particles.z[row]] += particles.pt[row] * particles.pt[row];
  }
  std::vector<std::pair<float, double>> sorted(hardness.begin(), hardness.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<float, double>::second);
  std::map<float, std::int32_t> rowAt;
  event.collisions.resize(sorted.size());
  for (std::size_t row = 0; row < sorted.size(); ++row) {
    event.collisions.z[row] = sorted[row].first;
    rowAt[sorted[row].first] = static_cast<std::int32_t>(row);
  }
  for (std::size_t row = 0; row < particles.size; ++row) {
    particles.collision[row] = particles.primary[row] != 0 ? rowAt[particles.z[row]] : noRow;
  }
}

}  // namespace

void readTruth(const EventFiles& files, const Detector& detector, EventData& event) {
  const RowsById particles = readParticles(files.particles, detector.description().unit, event.particles);
  findCollisions(detector, event);

  RowsById hits;
  for (std::size_t hit = 0; hit < event.hits.size; ++hit) hits[event.hits.id[hit]] = static_cast<std::int32_t>(hit);
  for (std::size_t hit = 0; hit < event.ignored.size; ++hit) hits[event.ignored.id[hit]] = noRow;
  const CsvTable table(files.truth, {"hit_id", "particle_id"});
  const auto hitId = table.column("hit_id"), particleId = table.column("particle_id");
  std::size_t namedHits = 0;
  std::size_t listedHits = 0;
  table.forEachRow([&](const CsvTable::Row& row) {
    const auto hit = hits.find(row.whole(hitId));
    if (hit == hits.end()) row.fail(fmt::format("{} has no hit_id {}", files.hits.string(), row.whole(hitId)));
    if (hit->second == noRow || row.isEmpty(particleId)) return;
    if (std::exchange(event.origins.known[hit->second], 1) != 0) row.fail("an earlier row has the same hit_id");
    // Particle 0 is noise, and so is one that is too unimportant to be listed.
    if (row.whole(particleId) == 0) return;
    const auto particle = particles.find(row.whole(particleId));
    ++namedHits;
    if (particle == particles.end()) return;
    ++listedHits;
    event.origins.particle[hit->second] = particle->second;
  });
  if (namedHits > 0 && listedHits == 0) {
    throw Error(fmt::format("{} lists none of the particles in {}; check that both are of one event",
                            files.particles.string(), files.truth.string()));
  }
  // In tenths, so that events share the message.
  if (const std::size_t tenths = namedHits == 0 ? 0 : 10 * (namedHits - listedHits) / namedHits; tenths > 0) {
    event.warning = fmt::format(
        "{}% or more of the particles' hits are of particles that are not listed, so their tracks count as fakes; list "
        "them, or leave their hits out of the truth",
        10 * tenths);
  }
  event.countHits(detector.modules.data());
}

}  // namespace penstock::tracking
