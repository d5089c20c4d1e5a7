#include "Validation/Experiment/History.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ctime>

#include "Framework/Error.h"
#include "Validation/Bench/Files.h"
#include "Validation/Experiment/Kernels.h"

namespace penstock::experiment {
namespace {

namespace fs = std::filesystem;

constexpr int formatVersion = 1;
constexpr const char* csvName = "experiments.csv";
constexpr const char* markdownName = "experiments.md";

bench::Table emptyTable() {
  return {{"format", "date", "name", "verdict", "change", "least", "most", "confidence", "repeats", "baseline",
           "modified", "products", "differences", "commit", "gpu", "driver", "note"}};
}

std::string textSoFar(const fs::path& path, const std::string& start) {
  if (!fs::exists(path)) return start;
  std::string text = bench::readWholeFile(path);
  if (!text.starts_with(start.substr(0, start.find('\n')))) {
    throw Error(
        fmt::format("{} does not begin with the headings that Penstock wrote. If a spreadsheet changed them, or it is "
                    "another file, move it, or choose another --output",
                    path.string()));
  }
  return text.ends_with('\n') ? text : text + '\n';
}

}  // namespace

History::History(fs::path folder) : folder_(std::move(folder)) {
  csvSoFar();
  markdownSoFar();
}

std::string History::csvSoFar() const { return textSoFar(folder_ / csvName, emptyTable().toCsv()); }
std::string History::markdownSoFar() const { return textSoFar(folder_ / markdownName, emptyTable().toMarkdown()); }

void History::append(const Experiment& experiment, const Timing& timing, const std::array<Facts, 2>& facts,
                     const std::string& products) const {
  const Facts& modified = facts[1];
  const bool isDirty = modified.at("dirty files") != "none" && modified.at("dirty files") != "unknown";
  const Texts changes = differences(facts);
  const bench::Table::Row row{std::to_string(formatVersion),
                              fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
                              experiment.name,
                              timing.verdict,
                              percentChange(timing.ratio.estimate),
                              percentChange(timing.ratio.interval.value().least),
                              percentChange(timing.ratio.interval.value().most),
                              fmt::format("{}", *experiment.settings.confidence),
                              std::to_string(*experiment.settings.repeats),
                              fmt::format("{:.6g}", bench::mean(timing.scores[0])),
                              fmt::format("{:.6g}", bench::mean(timing.scores[1])),
                              products,
                              changes.empty() ? "none" : fmt::format("{}", fmt::join(changes, "; ")),
                              modified.at("commit") + (isDirty ? " (dirty)" : ""),
                              modified.at("gpu"),
                              modified.at("driver"),
                              *experiment.settings.note};
  bench::writeWholeFile(folder_ / csvName, csvSoFar() + bench::csvLine(row));
  bench::writeWholeFile(folder_ / markdownName, markdownSoFar() + bench::markdownLine(row));
}

}  // namespace penstock::experiment
