#include "Plugins/Tracking/Performance/PerformanceSink.h"

#include "Plugins/Tracking/Performance/EventDisplay.h"

namespace penstock::tracking::performance {

struct RankResults {
  std::vector<std::string> sums;
  std::uint64_t displayedEvent = 0;
  std::vector<Plot> display;
};

}  // namespace penstock::tracking::performance

namespace penstock {

PENSTOCK_MEMBERS(Plot::Axis, it.label, it.logarithmic, it.least, it.most);
PENSTOCK_MEMBERS(Plot::Series, it.name, it.style, it.points);
PENSTOCK_MEMBERS(Plot, it.title, it.x, it.y, it.series, it.width, it.height);
PENSTOCK_MEMBERS(tracking::performance::RankResults, it.sums, it.displayedEvent, it.display);

}  // namespace penstock

namespace penstock::tracking::performance {

void PerformanceSink::prepare(Setup& setup) {
  if (setup.job().rank == 0) file_.emplace(*path_, wording_.title);
}

void PerformanceSink::add(std::uint64_t number, const JudgedEvent& event) {
  measurements_.add(event);
  if (number >= displayedEvent_) return;
  display_ = displayEvent(event);
  displayedEvent_ = number;
}

void PerformanceSink::writePage(ReportFile& file, Results& results) const {
  Report page(wording_.title);
  page.paragraph(wording_.matching);
  if (const std::string leftOut = reportLeftOut(results); !leftOut.empty()) {
    page.paragraph(fmt::format("These figures leave out {}, which can bias them.", leftOut));
  }
  measurements_.describe(page, results);
  if (!display_.empty()) {
    page.heading(fmt::format("Event {}", displayedEvent_));
    page.paragraph(
        "The vertices, up to 30,000 hits, and the tracks of four hits or more above 1 GeV, drawn from hit to hit.");
  }
  for (const Plot& plot : display_) page.plot(plot);
  file.commit(page.toHtml(), exportPart());
  results.add("page", file.path().string());
}

std::string PerformanceSink::exportSums() const {
  return encode(RankResults{measurements_.exportSums(), displayedEvent_, display_});
}

void PerformanceSink::addSums(std::string_view bytes) {
  auto other = decode<RankResults>(bytes);
  measurements_.addSums(other.sums);
  if (other.displayedEvent >= displayedEvent_) return;
  display_ = std::move(other.display);
  displayedEvent_ = other.displayedEvent;
}

std::optional<Provenance> PerformanceSink::provenanceOf(const std::filesystem::path& page) const {
  const std::optional<ReportFile::Stored> stored = ReportFile::read(page, wording_.title);
  return stored ? std::optional(stored->provenance) : std::nullopt;
}

std::string PerformanceSink::join(const MergeTask& task) {
  for (const std::vector<std::filesystem::path>& shards : task.jobs) {
    for (const std::filesystem::path& path : shards) mergePart(ReportFile::read(path, wording_.title).value().state);
  }
  ReportFile file(task.output, wording_.title);
  Results results;
  writePage(file, results);
  std::string text;
  for (const auto& [name, value] : results.entries)
    text += fmt::format("{}{}: {}", text.empty() ? "" : "\n", name, value);
  return text;
}

}  // namespace penstock::tracking::performance
