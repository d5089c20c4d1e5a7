#include "Plugins/Pixel/Performance/EventDisplay.h"

#include <cmath>
#include <utility>

#include "DataFormats/PixelDetector.h"

namespace penstock::pixel::performance {
namespace {

// `project` gives a hit's point. Only the first `modules` modules are shown.
template <class Projection>
std::vector<Plot::Series> draw(const Reconstruction& found, const Matches& matches, std::uint32_t modules,
                               const Projection& project) {
  const auto shown = [&](std::int32_t hit) { return hit != noRow && found.hits.module[hit] < modules; };
  Plot::Series trueTracks{"tracks of particles", Plot::Style::Line, {}};
  Plot::Series fakeTracks{"fake tracks", Plot::Style::Line, {}};
  for (std::size_t track = 0; track < found.tracks.size; ++track) {
    if (found.tracks.quality[track] != looseTrack || found.tracks.pt[track] < 1) continue;
    if (found.tracks.hits[track][3] == noRow) continue;
    std::vector<Plot::Point>& points = (matches.particleOfTrack[track] == noRow ? fakeTracks : trueTracks).points;
    for (const std::int32_t hit : found.tracks.hits[track]) {
      if (shown(hit)) points.push_back(project(hit));
    }
    points.push_back({std::nan(""), 0});
  }
  Plot::Series hits{"hits", Plot::Style::Dots, {}};
  for (std::int32_t hit = 0; std::cmp_less(hit, found.hits.size); ++hit) {
    if (shown(hit)) hits.points.push_back(project(hit));
  }
  return {trueTracks, fakeTracks, hits};
}

}  // namespace

std::vector<Plot> displayEvent(const Reconstruction& found, const Matches& matches) {
  constexpr unsigned pixelsPerCm = 11;
  const ConstView<Hits> hits = found.hits;
  Plot side{"r-z", {"z, cm", false, -56, 56}, {"r, cm", false, -1, 18}};
  side.width = 112 * pixelsPerCm;
  side.height = 19 * pixelsPerCm;
  side.series = draw(found, matches, moduleCount, [&](std::int32_t hit) {
    return Plot::Point{hits.z[hit], hits.r[hit]};
  });
  Plot::Series& vertices = side.series.emplace_back(Plot::Series{"vertices", Plot::Style::Points, {}});
  for (const float z : std::span(found.vertices.z, found.vertices.size)) vertices.points.push_back({z, 0});

  Plot front{"x-y, barrel only", {"x, cm", false, -18, 18}, {"y, cm", false, -18, 18}};
  front.width = front.height = 2 * 36 * pixelsPerCm;
  front.series = draw(found, matches, firstModuleOf(barrelLayerCount), [&](std::int32_t hit) {
    return Plot::Point{hits.x[hit], hits.y[hit]};
  });
  return {side, front};
}

}  // namespace penstock::pixel::performance
