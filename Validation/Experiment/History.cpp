#include "Validation/Experiment/History.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ctime>

#include "Validation/Bench/Results.h"
#include "Validation/Experiment/Kernels.h"

namespace penstock::experiment {
namespace {

namespace fs = std::filesystem;

constexpr int formatVersion = 1;

bench::Table emptyTable() {
  return {{"format", "date", "name", "verdict", "change", "least", "most", "confidence", "repeats", "baseline",
           "modified", "products", "differences", "commit", "gpu", "driver", "note"}};
}

std::string headingsOf(const std::string& table) { return table.substr(0, table.find('\n')); }

void addLine(OutputFile& file, const std::string& empty, const std::string& line) {
  const std::string old = fs::exists(file.path()) ? bench::readWholeFile(file.path()) : "";
  file.write(old.starts_with(headingsOf(empty)) ? old + (old.ends_with('\n') ? "" : "\n") : empty);
  file.write(line);
  file.commit();
}

}  // namespace

History::History(const fs::path& folder)
    : csv_(bench::claimResult(folder / "experiments.csv", headingsOf(emptyTable().toCsv()))),
      markdown_(bench::claimResult(folder / "experiments.md", headingsOf(emptyTable().toMarkdown()))) {}

void History::append(const Experiment& experiment, const Timing& timing, const std::array<Facts, 2>& facts,
                     const std::string& products) {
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
  addLine(csv_, emptyTable().toCsv(), bench::csvLine(row));
  addLine(markdown_, emptyTable().toMarkdown(), bench::markdownLine(row));
}

}  // namespace penstock::experiment
