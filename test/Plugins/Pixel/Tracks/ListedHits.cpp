#include "test/Plugins/Pixel/Tracks/ListedHits.h"

#include <algorithm>
#include <cmath>

#include "Plugins/Pixel/Hits/Formulas.h"

namespace penstock::test::tracks {
namespace {

using namespace pixel;

std::vector<HitList> listedEvents;

class TrackTestHits : public Source {
 public:
  // The axes give each hit an error in every direction that a fit looks along.
  void prepare(Setup& setup) override {
    ModuleGeometry geometry{};
    geometry.x.direction[0] = 1;
    geometry.y.direction[1] = 0.6F;
    geometry.y.direction[2] = 0.8F;
    geometry.normal[1] = -0.8F;
    geometry.normal[2] = 0.6F;
    geometry.x.pitch = geometry.y.pitch = geometry.thickness = 0.01F;
    setup.publish(geometry_, std::vector(moduleCount, geometry));
  }

  std::uint64_t size() const override { return listedEvents.size(); }

  void produce(Event& event) const override {
    Buffer<Hits>& hits = event.create(hits_);
    for (const ListedHit& hit : listedEvents[event.number()]) {
      const std::size_t row = hits.append();
      hits.module[row] = static_cast<std::uint16_t>(hit.module);
      hits.charge[row] = 0;
      hits.size_x[row] = hits.size_y[row] = hit.size;
      hits.x_local[row] = hits.y_local[row] = 0;
      hits.x_variance[row] = hits.y_variance[row] = 4e-6F;
      hits.x[row] = hit.x;
      hits.y[row] = hit.y;
      hits.z[row] = hit.z;
      hits.r[row] = std::sqrt(hit.x * hit.x + hit.y * hit.y);
      hits.iphi[row] =
          static_cast<std::int16_t>(std::isfinite(hits.r[row]) ? azimuth16(hit.x, hit.y) + hit.phiError : 0);
    }
  }

 private:
  Output<Hits> hits_{this, "hits", "The test's hits"};
  ConditionsOutput<ModuleGeometry> geometry_{this, "geometry", "The same axes for every module"};
};
PENSTOCK_REGISTER(TrackTestHits, "Hits listed by a test");

JobFile jobFor(std::vector<HitList> events) {
  listedEvents = std::move(events);
  return JobFile::parse(R"(
      format = 1
      process.keep = ["tracks"]
      source.type = "TrackTestHits"
      modules.tracks = {type = "PixelTrackFinder", hits = "source"})",
                        "listed hits");
}

Settings onGpu(Settings settings, const Settings& more) {
  settings.emplace_back("process.backend=cuda");
  settings.insert(settings.end(), more.begin(), more.end());
  return settings;
}

Settings onCpu(Settings settings) {
  settings.emplace_back("process.backend=cpu");
  return settings;
}

}  // namespace

ListedHit TrueTrack::hitAt(std::uint32_t layer, double r) const {
  const double halfTurn = std::asin(r / (2 * radius));
  return {firstModuleOf(layer), static_cast<float>(r * std::cos(phi - halfTurn)),
          static_cast<float>(r * std::sin(phi - halfTurn)), static_cast<float>(zip + cotTheta * 2 * radius * halfTurn)};
}

ListedHit TrueTrack::barrelHit(std::uint32_t layer) const {
  constexpr double radii[] = {3, 7, 11, 16};
  return hitAt(layer, radii[layer]);
}

HitList sortedByModule(HitList hits) {
  std::ranges::stable_sort(hits, {}, &ListedHit::module);
  return hits;
}

std::string barrelLadder(int window) {
  const std::string cuts = std::to_string(window) + ", -99, 99, 20, ";
  return "modules.tracks.layer_pairs=[[0, 1, " + cuts + "1], [1, 2, " + cuts + "0], [2, 3, " + cuts + "0]]";
}

Collected tracksOf(const JobFile& job, const Settings& settings) {
  Collected reference = collect(job, {"tracks"}, onCpu(settings));
  if (!EachBackend::isOnGpu()) return reference;
  // compute-sanitizer sees overruns only between separate allocations.
  const Settings variants[] = {{"process.batch=16", "process.streams=2", "process.memory_debug=poison"},
                               {"process.batch=1", "process.streams=2", "process.memory_debug=poison"},
                               {"process.batch=3", "process.streams=1", "process.memory_debug=separate",
                                "modules.tracks.connection_room=1", "modules.tracks.track_room=1"}};
  for (const Settings& variant : variants) {
    EXPECT_EQ(firstDifference(reference, collect(job, {"tracks"}, onGpu(settings, variant))), "") << variant.front();
  }
  return reference;
}

Collected tracksOf(std::vector<HitList> events, const Settings& settings) {
  return tracksOf(jobFor(std::move(events)), settings);
}

std::string trackFailureOf(std::vector<HitList> events, const Settings& settings) {
  const JobFile job = jobFor(std::move(events));
  std::string reference = failureOf(job, onCpu(settings));
  if (!EachBackend::isOnGpu()) return reference;
  const std::string onDevice =
      failureOf(job, onGpu({"process.batch=8", "process.streams=1", "process.memory_debug=separate"}, settings));
  const auto withoutPhase = [](const std::string& message) {
    return message.substr(0, message.find(',')) + message.substr(std::min(message.rfind(": the "), message.size()));
  };
  EXPECT_EQ(withoutPhase(onDevice), withoutPhase(reference));
  return reference;
}

std::vector<std::int32_t> hitsOf(const ConstView<Tracks>& tracks, std::size_t track) {
  return {std::begin(tracks.hits[track]), std::ranges::find(tracks.hits[track], noRow)};
}

std::size_t looseCount(const ConstView<Tracks>& tracks) {
  return std::count(tracks.quality, tracks.quality + tracks.size, looseTrack);
}

}  // namespace penstock::test::tracks
