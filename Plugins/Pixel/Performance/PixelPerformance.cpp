#include <fmt/format.h>

#include "Framework/Merge.h"
#include "Framework/ReportFile.h"
#include "Plugins/Pixel/Outputs/GatheringSink.h"
#include "Plugins/Pixel/Performance/EventDisplay.h"
#include "Plugins/Pixel/Performance/Measurements.h"

namespace penstock::pixel::performance {

struct RankResults {
  std::vector<std::string> sums;
  std::uint64_t displayedEvent = 0;
  std::vector<Plot> display;
};

}  // namespace penstock::pixel::performance

namespace penstock {

PENSTOCK_MEMBERS(Plot::Axis, it.label, it.logarithmic, it.least, it.most);
PENSTOCK_MEMBERS(Plot::Series, it.name, it.style, it.points);
PENSTOCK_MEMBERS(Plot, it.title, it.x, it.y, it.series, it.width, it.height);
PENSTOCK_MEMBERS(pixel::performance::RankResults, it.sums, it.displayedEvent, it.display);

}  // namespace penstock

namespace penstock::pixel::performance {
namespace {

constexpr const char* pageTitle = "Pixel tracking performance";

class PixelPerformance : public GatheringSink {
 public:
  void prepare(Setup& setup) override {
    if (setup.job().rank == 0) file_.emplace(*path_, pageTitle);
  }

  void consume(const Event& event) override {
    const Truth truth{event.get(collisions_), event.get(particles_), event.get(crossings_), event.get(digiOrigins_)};
    const Reconstruction found{event.get(digis_),  event.get(digiLinks_), event.get(hits_),
                               event.get(tracks_), event.get(vertices_),  event.get(trackLinks_)};
    const Matches matches = match(truth, found);
    measurements_.add(truth, found, matches);
    offerDisplay(event.number(), [&] { return displayEvent(found, matches); });
  }

  void finish(Results& results) override { writePage(*file_, results); }

  void writePage(ReportFile& file, Results& results) const {
    Report page(pageTitle);
    page.paragraph(
        "These figures come from a simplified simulation: an ideal detector, Gaussian scattering, and no energy loss, "
        "nuclear interactions or dead channels. They test the reconstruction and do not predict the performance of "
        "CMS.");
    if (const std::string leftOut = reportLeftOut(results); !leftOut.empty()) {
      page.paragraph(fmt::format("They leave out {}, which can bias them.", leftOut));
    }
    measurements_.describe(page, results);
    if (!display_.empty()) {
      page.heading(fmt::format("Event {}", displayedEvent_));
      page.paragraph("All hits and vertices, and the tracks of four or five hits above 1 GeV, drawn from hit to hit.");
    }
    for (const Plot& plot : display_) page.plot(plot);
    file.commit(page.toHtml(), exportPart());
    results.add("page", file.path().string());
  }

 private:
  // The page shows the job's first event, whichever rank had it.
  template <class Draw>
  void offerDisplay(std::uint64_t number, const Draw& draw) {
    if (number >= displayedEvent_) return;
    display_ = draw();
    displayedEvent_ = number;
  }

  std::string exportSums() const override {
    return encode(RankResults{measurements_.exportSums(), displayedEvent_, display_});
  }

  void addSums(std::string_view bytes) override {
    const auto other = decode<RankResults>(bytes);
    measurements_.addSums(other.sums);
    offerDisplay(other.displayedEvent, [&] { return other.display; });
  }

  Parameter<std::filesystem::path> path_{this, "path", "pixel-performance.html", "The page to write"};
  Input<Collisions> collisions_{this, "truth", "The true vertices"};
  Input<Particles> particles_{this, "truth", "The true particles"};
  Input<Crossings> crossings_{this, "truth", "The true hits"};
  Input<DigiOrigins> digiOrigins_{this, "truth", "The crossing behind each digi"};
  Input<Digis> digis_{this, "digis", "Their charges decide which crossing a hit belongs to"};
  Input<DigiLinks> digiLinks_{this, "clusters", "The hit of each digi"};
  Input<Hits> hits_{this, "hits", "The hits to judge"};
  Input<Tracks> tracks_{this, "tracks", "The tracks to judge"};
  Input<Vertices> vertices_{this, "vertices", "The vertices to judge"};
  Input<TrackLinks> trackLinks_{this, "vertices", "The vertex of each track"};

  std::optional<ReportFile> file_;
  Measurements measurements_;
  std::vector<Plot> display_;
  std::uint64_t displayedEvent_ = Source::endless;
};

PENSTOCK_REGISTER(PixelPerformance, "Measures efficiencies, resolutions and pulls against the simulation's truth");

std::optional<Provenance> provenanceOfPage(const std::filesystem::path& path) {
  const std::optional<ReportFile::Stored> stored = ReportFile::read(path, pageTitle);
  return stored ? std::optional(stored->provenance) : std::nullopt;
}

std::string joinPages(const MergeTask& task) {
  PixelPerformance whole;
  for (const std::vector<std::filesystem::path>& shards : task.jobs) {
    for (const std::filesystem::path& path : shards) whole.mergePart(ReportFile::read(path, pageTitle).value().state);
  }
  ReportFile file(task.output, pageTitle);
  Results results;
  whole.writePage(file, results);
  std::string text;
  for (const auto& [name, value] : results.entries)
    text += fmt::format("{}{}: {}", text.empty() ? "" : "\n", name, value);
  return text;
}
PENSTOCK_MERGED_FORMAT("PixelPerformance", provenanceOfPage, joinPages);

}  // namespace
}  // namespace penstock::pixel::performance
