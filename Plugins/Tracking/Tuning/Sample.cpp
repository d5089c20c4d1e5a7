#include "Plugins/Tracking/Tuning/Sample.h"

#include <algorithm>

#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Finder/Cpu/WholeTrackFinder.h"
#include "Plugins/Tracking/Finder/Search.h"
#include "Plugins/Tracking/Kalman/Navigator.h"
#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking {
namespace {

// Keeps the first hit on each layer, for as long as the particle moves away from the beam.
void trimToWayOut(Path& path, const std::vector<Point>& points) {
  const auto distance = [&](std::uint32_t hit) {
    return (points[hit].at - path.start.at).dot(points[hit].at - path.start.at);
  };
  std::ranges::stable_sort(path.hits, {}, distance);
  std::vector<std::uint32_t> kept;
  for (const std::uint32_t hit : path.hits) {
    if (!kept.empty() && points[hit].layer == points[kept.back()].layer) continue;
    const auto isOnSameLayer = [&](std::uint32_t other) { return points[other].layer == points[hit].layer; };
    if (std::ranges::any_of(kept, isOnSameLayer) || (!kept.empty() && points[hit].r < points[kept.back()].r)) break;
    kept.push_back(hit);
  }
  path.hits = std::move(kept);
}

// Follows the particle from its true start. Every listed hit is marked as taken, so a search sees only the others.
void complete(Path& path, const Scene& scene, float doubt) {
  constexpr std::uint32_t mostMisses = 2;
  const Geometry& geometry = scene.geometry;
  const std::vector<std::uint32_t> listed = std::exchange(path.hits, {});
  Filter<double> filter(path.startIn(*geometry.field));
  Navigator navigator(geometry, filter.helix, Navigator::noLayer, 1);
  auto next = listed.begin();
  for (std::uint32_t misses = 0; misses < mostMisses || next != listed.end();) {
    auto [layer, step] = navigator.next(filter.helix);
    std::uint32_t hit = noHit;
    if (next != listed.end()) {
      const Point& point = scene.grid.points[*next];
      if (layer == Navigator::noLayer || layer == point.layer || step > filter.helix.stepTowards(point.at))
        hit = *next++;
    } else if (layer == Navigator::noLayer) {
      break;
    }
    if (hit == noHit) {
      filter.advance(*geometry.field, step);
      const auto variance = [&](int which) { return doubt * static_cast<float>(filter.covariance(which, which)); };
      const Window window(scene, layer, filter.helix, variance(Filter<double>::Left), variance(Filter<double>::Up));
      BestHit best;
      window.forEachHit([&](std::uint32_t row) {
        best.offer(row, filter.compare(filter.helix.offsetOf(scene.grid.points[row])), Window::mostChi2 * doubt);
      });
      const bool isLikely =
          best.row != noHit && best.density(doubt) > scene.densityAcross(layer, filter.helix, window.radius());
      if (isLikely) hit = best.row;
      if (!isLikely && window.isCovered()) ++misses;
    }
    if (hit != noHit) {
      const Point& point = scene.grid.points[hit];
      layer = point.layer;
      filter.advance(*geometry.field, filter.helix.stepTowards(point.at));
      filter.include(filter.helix.offsetOf(point));
      path.hits.push_back(hit);
      misses = 0;
    }
    filter.cross(scene.geometry, layer, 1);
    navigator.leave(layer);
  }
}

}  // namespace

Helix Path::startIn(const FieldMap& field) const {
  Helix helix = start;
  helix.advance(field, 0);
  return helix;
}

bool Sample::knowsAllHits() const {
  return std::ranges::all_of(events, [](const EventData& event) {
    return std::count(event.origins.known, event.origins.known + event.origins.size, 0) == 0;
  });
}

std::vector<Path> truePaths(std::span<const EventData> events, const Detector& detector) {
  std::vector<Path> paths;
  for (std::uint32_t number = 0; number < events.size(); ++number) {
    const EventData& event = events[number];
    const ConstView<TrueParticles> particles = event.particles;
    std::vector<Point> points;
    std::vector<std::vector<std::uint32_t>> hitsOf(particles.size);
    for (std::uint32_t hit = 0; hit < event.hits.size; ++hit) {
      points.push_back(pointOf(geometryOf(detector), ConstView<LocalHits>(event.hits), hit));
      const std::int32_t particle = checkedRowOrNone(event.origins.particle[hit], particles.size);
      if (particle != noRow) hitsOf[particle].push_back(hit);
    }
    for (std::uint32_t row = 0; row < particles.size; ++row) {
      if (hitsOf[row].empty() || particles.charge[row] == 0 || particles.pt[row] < 2 * leastPt) continue;
      const Helix start{{particles.x[row], particles.y[row], particles.z[row]},
                        std::cos(particles.phi[row]),
                        std::sin(particles.phi[row]),
                        std::sinh(particles.eta[row]),
                        particles.charge[row] / particles.pt[row],
                        0};
      paths.push_back({number, row, particles.primary[row] != 0, start, std::move(hitsOf[row])});
      trimToWayOut(paths.back(), points);
    }
  }
  return paths;
}

std::vector<Path> completedPaths(std::span<const EventData> events, const Detector& detector, float doubt) {
  std::vector<Path> paths = truePaths(events, detector);
  WholeTrackFinder finder;
  const Pass unused{};
  for (std::uint32_t number = 0; number < events.size(); ++number) {
    const EventData& event = events[number];
    if (!finder.load(geometryOf(detector), event.hits))
      throw Error("the hits are not of this detector and these volumes");
    for (std::uint32_t hit = 0; hit < event.hits.size; ++hit) {
      if (event.origins.known[hit] != 0) finder.take(hit);
    }
    for (Path& path : paths) {
      if (path.event == number) complete(path, finder.sceneFor(unused), doubt);
    }
  }
  return paths;
}

float quantileOf(std::vector<float> values, double share) {
  const auto place = std::min(static_cast<std::size_t>(share * static_cast<double>(values.size())), values.size() - 1);
  std::nth_element(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(place), values.end());
  return values[place];
}

}  // namespace penstock::tracking
