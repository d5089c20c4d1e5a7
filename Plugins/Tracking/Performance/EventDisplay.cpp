#include "Plugins/Tracking/Performance/EventDisplay.h"

#include <algorithm>
#include <cmath>

namespace penstock::tracking::performance {
namespace {

// `project` gives a hit's point.
template <class Projection>
std::vector<Plot::Series> draw(const JudgedEvent& event, bool barrelOnly, const Projection& project) {
  constexpr std::size_t mostDots = 30'000;
  const auto add = [&](Plot::Series& series, std::size_t hit) {
    if (event.hits[hit].isOnBarrel || !barrelOnly) series.points.push_back(project(event.hits[hit].at));
  };
  Plot::Series trueTracks{"tracks of particles", Plot::Style::Line, {}};
  Plot::Series fakeTracks{"fake tracks", Plot::Style::Line, {}};
  for (const JudgedTrack& track : event.tracks) {
    if (track.pt < 1 || track.hits.size() < 4) continue;
    Plot::Series& series = track.particle == noRow ? fakeTracks : trueTracks;
    for (const std::int32_t hit : track.hits) add(series, hit);
    series.points.push_back({std::nan(""), 0});
  }
  Plot::Series hits{"hits", Plot::Style::Dots, {}};
  for (std::size_t hit = 0; hit < event.hits.size(); hit += 1 + event.hits.size() / mostDots) add(hits, hit);
  return {trueTracks, fakeTracks, hits};
}

}  // namespace

std::vector<Plot> displayEvent(const JudgedEvent& event) {
  constexpr double sideWidth = 1200;
  double mostR = 1;
  double mostZ = 1;
  for (const JudgedEvent::Hit& hit : event.hits) {
    mostR = std::max(mostR, 1.05 * std::hypot(hit.at.x, hit.at.y));
    mostZ = std::max(mostZ, 1.05 * std::abs(hit.at.z));
  }
  Plot side{"r-z", {"z, cm", false, -mostZ, mostZ}, {"r, cm", false, -mostR / 20, mostR}};
  side.width = sideWidth;
  side.height = static_cast<unsigned>(std::clamp(sideWidth * mostR / (2 * mostZ), 200.0, 800.0));
  side.series = draw(event, false, [](Vector at) { return Plot::Point{at.z, std::hypot(at.x, at.y)}; });
  if (event.vertices) {
    Plot::Series& vertices = side.series.emplace_back(Plot::Series{"vertices", Plot::Style::Points, {}});
    for (std::size_t row = 0; row < event.vertices->size; ++row) vertices.points.push_back({event.vertices->z[row], 0});
  }

  Plot front{"x-y, barrel only", {"x, cm", false, -mostR, mostR}, {"y, cm", false, -mostR, mostR}};
  front.width = front.height = 800;
  front.series = draw(event, true, [](Vector at) { return Plot::Point{at.x, at.y}; });
  return {side, front};
}

}  // namespace penstock::tracking::performance
