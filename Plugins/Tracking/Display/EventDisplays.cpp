#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"
#include "Framework/Encoding.h"
#include "Framework/File.h"
#include "Framework/Merge.h"
#include "Framework/ReportFile.h"
#include "Framework/Text.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"
#include "Plugins/Tracking/Display/DisplayPage.h"
#include "Plugins/Tracking/Kalman/Point.h"
#include "Plugins/Tracking/Truth/Matching.h"

namespace penstock::tracking::display {
namespace {

std::string jsonOf(float value) { return std::isfinite(value) ? fmt::format("{:.6g}", value) : "null"; }
std::string jsonOf(Vector point) {
  return fmt::format("[{},{},{}]", jsonOf(point.x), jsonOf(point.y), jsonOf(point.z));
}

void addEarliest(ShownEvents more, std::size_t most, ShownEvents& events) {
  events.merge(more);
  while (events.size() > most) events.erase(std::prev(events.end()));
}

// Keeps the job's first events, over ranks and shards, and writes the page.
class DisplaySink : public Sink {
 public:
  void prepare(Setup& setup) override {
    if (setup.job().rank == 0) file_.emplace(*path_, displayTitle);
  }

  void consume(const Event& event) final {
    if (events_.size() == *maxEvents_) return;
    const Scene scene = describe(event);
    std::vector<std::string> vertices;
    for (std::size_t row = 0; vertices_ && row < event.get(vertices_).size; ++row)
      vertices.push_back(jsonOf(event.get(vertices_).z[row]));
    events_[event.number()] =
        fmt::format(R"({{"run":"{}","id":"{}","beam":{},"hits":[{}],"tracks":[{}],"vertices":[{}]}})", event.id().run,
                    event.id().event, jsonOf(scene.beam), fmt::join(scene.hits, ","), fmt::join(scene.tracks, ","),
                    fmt::join(vertices, ","));
  }

  void finish(Results& results) override {
    file_->commit(displayPage(events_), encode(*maxEvents_));
    results.add("page", fmt::format("{}, with {}", file_->path().string(), counted(events_.size(), "event")));
  }

  bool allowsRanks() const override { return true; }
  std::string exportPart() const override { return encode(events_); }
  void mergePart(std::string_view part) override { addEarliest(decode<ShownEvents>(part), *maxEvents_, events_); }

 protected:
  struct Scene {
    Vector beam{};
    std::vector<std::string> hits{};
    std::vector<std::string> tracks{};
  };

  // `Fitted` is Tracks or TrackFits. The scene has its hits already.
  template <class Fitted>
  void addTrack(const Event& event, ConstView<Fitted> fits, std::size_t row, std::span<const std::int32_t> hits,
                Scene& scene) const {
    hits = {hits.begin(), std::ranges::find(hits, noRow)};
    requireSameChain(!hits.empty());
    for (const std::int32_t hit : hits) checkedRow(hit, scene.hits.size());
    std::vector<std::string> errors;
    for (std::uint32_t parameter = 0; parameter < 5; ++parameter)
      errors.push_back(jsonOf(std::sqrt(fits.covariance[row][pixel::varianceIndex(parameter)])));
    scene.tracks.push_back(fmt::format(
        R"({{"row":{},"hits":[{}],"pt":{},"eta":{},"phi":{},"tip":{},"qOverPt":{},"cotTheta":{},"zip":{},"chi2":{},"errors":[{}]{}{}}})",
        row, fmt::join(hits, ","), jsonOf(fits.pt[row]), jsonOf(fits.eta[row]), jsonOf(fits.phi[row]),
        jsonOf(fits.tip[row]), jsonOf(fits.q_over_pt[row]), jsonOf(fits.cot_theta[row]), jsonOf(fits.zip[row]),
        jsonOf(fits.chi2[row]), fmt::join(errors, ","), vertexOf(event, row, fits.size),
        particleOf(event, row, fits.size)));
  }

 private:
  virtual Scene describe(const Event& event) const = 0;

  std::string vertexOf(const Event& event, std::size_t track, std::size_t tracks) const {
    if (!links_) return "";
    requireSameChain(event.get(links_).size == tracks);
    return fmt::format(R"(,"vertex":{})", event.get(links_).vertex[track]);
  }

  std::string particleOf(const Event& event, std::size_t track, std::size_t tracks) const {
    if (!matches_) return "";
    const ConstView<TrackMatches> matches = event.get(matches_);
    requireSameChain(matches.size == tracks);
    const std::int32_t row = matches.particle[track];
    if (row == noRow) return matches.known_hits[track] < 3 ? "" : R"(,"particle":null)";
    if (!particles_) return fmt::format(R"(,"particle":{{"row":{}}})", row);
    const ConstView<TrueParticles> particles = event.get(particles_);
    checkedRow(row, particles.size);
    return fmt::format(R"(,"particle":{{"row":{},"pt":{},"eta":{},"phi":{}}})", row, jsonOf(particles.pt[row]),
                       jsonOf(particles.eta[row]), jsonOf(particles.phi[row]));
  }

  Parameter<std::filesystem::path> path_{this, "path", "events.html", "The page to write"};
  Parameter<std::uint32_t> maxEvents_{this, "max_events", 10, "The page holds the job's first so many events",
                                      Range{1, 100}};
  Optional<Input<pixel::Vertices>> vertices_{this, "vertices", "The vertices to show"};
  Optional<Input<pixel::TrackLinks>> links_{this, "vertices", "The vertex of each track"};
  Optional<Input<TrackMatches>> matches_{this, "matches", "Each track's particle, to tell the fakes"};
  Optional<Input<TrueParticles>> particles_{this, "truth", "Those particles, to show their values"};
  std::optional<ReportFile> file_;
  ShownEvents events_;
};

class PixelEventDisplay : public DisplaySink {
  Scene describe(const Event& event) const override {
    Scene scene;
    const ConstView<pixel::Hits> hits = event.get(hits_);
    for (std::size_t row = 0; row < hits.size; ++row)
      scene.hits.push_back(jsonOf(Vector{hits.x[row], hits.y[row], hits.z[row]}));
    if (!tracks_) return scene;
    const ConstView<pixel::Tracks> tracks = event.get(tracks_);
    for (std::size_t row = 0; row < tracks.size; ++row) {
      if (tracks.quality[row] == pixel::looseTrack) addTrack(event, tracks, row, tracks.hits[row], scene);
    }
    return scene;
  }

  Input<pixel::Hits> hits_{this, "hits", "The hits to show"};
  Optional<Input<pixel::Tracks>> tracks_{this, "tracks", "Their tracks, of which it shows the loose ones"};
};
PENSTOCK_REGISTER(PixelEventDisplay, "Writes a page on which to look at pixel hits, tracks and vertices");

class TrackingEventDisplay : public DisplaySink {
 public:
  void prepare(Setup& setup) override {
    if (static_cast<bool>(tracks_) != static_cast<bool>(fits_))
      throw UsageError("give both 'tracks' and 'fits', or neither");
    DisplaySink::prepare(setup);
  }

 private:
  Scene describe(const Event& event) const override {
    const Geometry geometry = detector_.get(event);
    Scene scene{geometry.setting->beam.centre};
    const ConstView<LocalHits> hits = event.get(hits_);
    for (std::size_t row = 0; row < hits.size; ++row) {
      requireSameChain(isUsableHit(geometry, hits, row));
      scene.hits.push_back(jsonOf(pointOf(geometry, hits, row).at));
    }
    if (!tracks_) return scene;
    const ConstView<WholeTracks> tracks = event.get(tracks_);
    requireSameChain(event.get(fits_).size == tracks.size);
    for (std::size_t row = 0; row < tracks.size; ++row) addTrack(event, event.get(fits_), row, tracks.hits[row], scene);
    return scene;
  }

  Input<LocalHits> hits_{this, "hits", "The hits to show"};
  Optional<Input<WholeTracks>> tracks_{this, "tracks", "Their tracks"};
  Optional<Input<TrackFits>> fits_{this, "fits", "The fits of those"};
  DetectorInputs detector_{this};
};
PENSTOCK_REGISTER(TrackingEventDisplay,
                  "Writes a page on which to look at the hits, tracks and vertices of any detector");

std::optional<Provenance> provenanceOfDisplay(const std::filesystem::path& path) {
  const std::optional<ReportFile::Stored> stored = ReportFile::read(path, displayTitle);
  return stored ? std::optional(stored->provenance) : std::nullopt;
}

std::string joinDisplays(const MergeTask& task) {
  if (task.jobs.size() > 1)
    throw Error("event displays of different inputs number their events alike; merge the shards of one job");
  ShownEvents events;
  std::string most;
  for (const std::filesystem::path& path : task.jobs.front()) {
    most = ReportFile::read(path, displayTitle).value().state;
    const File page(path, O_RDONLY);
    addEarliest(eventsOfPage(page.readAll(page.size())), decode<std::uint32_t>(most), events);
  }
  ReportFile file(task.output, displayTitle);
  file.commit(displayPage(events), most);
  return fmt::format("{} in {}", counted(events.size(), "event"), file.path().string());
}
PENSTOCK_MERGED_FORMAT("event display", provenanceOfDisplay, joinDisplays);

}  // namespace
}  // namespace penstock::tracking::display
