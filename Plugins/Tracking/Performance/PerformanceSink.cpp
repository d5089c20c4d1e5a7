#include "Plugins/Tracking/Performance/PerformanceSink.h"

namespace penstock::tracking::performance {

void PerformanceSink::prepare(Setup& setup) {
  finders_.push_back({*name_});
  for (std::string& name : others_.resolve(*wording_.tracks)) finders_.push_back({std::move(name)});
  if (setup.job().rank != 0) return;
  file_.emplace(*path_, wording_.title);
  identity_ = setup.job().identity();
}

void PerformanceSink::writePage(ReportFile& file, Results& results) const {
  Report page(wording_.title);
  page.paragraph(wording_.matching);
  if (const std::string leftOut = reportLeftOut(results); !leftOut.empty()) {
    page.paragraph(fmt::format("These figures leave out {}, which can bias them.", leftOut));
  }
  std::vector<Sheet> sheets;
  for (const Finder& finder : finders_) sheets.push_back(finder.measurements.sheet(finder.name));
  overlay(sheets, page, results);
  page.heading("The job");
  page.paragraph("Every key that decides these figures, with the digests of the inputs and of the code.");
  page.code(identity_);
  file.commit(page.toHtml(), exportPart());
  results.add("page", file.path().string());
}

// A finder's name, then its sums.
using FinderSums = std::vector<std::string>;

std::string PerformanceSink::exportSums() const {
  std::vector<FinderSums> all;
  for (const Finder& finder : finders_) {
    FinderSums& sums = all.emplace_back(finder.measurements.exportSums());
    sums.insert(sums.begin(), finder.name);
  }
  return encode(all);
}

void PerformanceSink::addSums(std::string_view bytes) {
  const auto all = decode<std::vector<FinderSums>>(bytes);
  for (std::size_t finder = 0; finder < all.size(); ++finder) {
    if (finder == finders_.size()) finders_.push_back({all[finder].at(0)});
    finders_[finder].measurements.addSums({all[finder].begin() + 1, all[finder].end()});
  }
}

std::optional<Provenance> PerformanceSink::provenanceOf(const std::filesystem::path& page) const {
  const std::optional<ReportFile::Stored> stored = ReportFile::read(page, wording_.title);
  return stored ? std::optional(stored->provenance) : std::nullopt;
}

std::string PerformanceSink::join(const MergeTask& task) {
  for (const std::vector<std::filesystem::path>& shards : task.jobs) {
    for (const std::filesystem::path& path : shards) mergePart(ReportFile::read(path, wording_.title).value().state);
  }
  identity_ = task.provenance.identity;
  ReportFile file(task.output, wording_.title);
  Results results;
  writePage(file, results);
  std::string text;
  for (const auto& [name, value] : results.entries)
    text += fmt::format("{}{}: {}", text.empty() ? "" : "\n", name, value);
  return text;
}

}  // namespace penstock::tracking::performance
