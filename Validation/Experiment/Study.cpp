#include "Validation/Experiment/Study.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Framework/Command/Terminal.h"
#include "Framework/Text.h"
#include "Validation/Bench/Results.h"
#include "Validation/Experiment/Kernels.h"

namespace penstock::experiment {
namespace {

namespace fs = std::filesystem;

constexpr const char* timingStage = "timing";
constexpr int csvFormatVersion = 1;

void writeCsv(const fs::path& path, bench::Table table) {
  table.header.insert(table.header.begin(), "format");
  for (bench::Table::Row& row : table.rows) row.insert(row.begin(), std::to_string(csvFormatVersion));
  bench::writeResult(path, table.toCsv());
}

bench::Table scoreTable(const Timing& timing) {
  bench::Table table{{"round", "baseline", "modified"}};
  for (std::size_t round = 0; round < timing.scores[0].size(); ++round) {
    table.rows.push_back({std::to_string(round + 1), fmt::format("{}", timing.scores[0][round]),
                          fmt::format("{}", timing.scores[1][round])});
  }
  return table;
}

std::string describeArms(const std::array<Facts, 2>& facts) {
  const Facts& baseline = facts[0];
  const Texts changes = differences(facts);
  return fmt::format("On {}, GPU {}, driver {}; the baseline is at commit {}\nWhat differs:{}\n", baseline.at("host"),
                     baseline.at("gpu"), baseline.at("driver"), baseline.at("commit"),
                     changes.empty() ? " nothing" : fmt::format("\n  {}", fmt::join(changes, "\n  ")));
}

std::string describeTiming(const Experiment& experiment, const Timing& timing) {
  bench::Table table{{"arm", "mean", "spread", "median"}};
  for (std::size_t arm = 0; arm < timing.scores.size(); ++arm) {
    const std::vector<double>& scores = timing.scores[arm];
    table.rows.push_back({experiment.arms[arm].name, fmt::format("{:.6g}", bench::mean(scores)),
                          fmt::format("{:.2f}%", 100 * bench::standardDeviation(scores).value() / bench::mean(scores)),
                          fmt::format("{:.6g}", bench::median(scores))});
  }
  const bench::Ratio::Interval interval = timing.ratio.interval.value();
  return fmt::format("{}, in {} runs of each arm; {} is better:\n{}Result: {}: {} ({:g}% interval {} to {})\n",
                     experiment.hasTwoJobs() ? "Events/s" : "Scores", *experiment.settings.repeats,
                     *experiment.settings.better, table.toText(), timing.verdict, percentChange(timing.ratio.estimate),
                     100 * *experiment.settings.confidence, percentChange(interval.least),
                     percentChange(interval.most));
}

void announceAndRun(const Stage& stage) {
  printMessage(stage.name + ": running");
  stage.run();
}

}  // namespace

Study::Study(const fs::path& file, const fs::path& results)
    : experiment_(file),
      results_(fs::current_path() / results),
      folder_(results_ / experiment_.name),
      machine_(machineFacts()),
      products_(experiment_) {
  stages_ = planStages(
      experiment_, products_.names(),
      {fingerprintOf(experiment_.arms[0], machine_, results_), fingerprintOf(experiment_.arms[1], machine_, results_)},
      folder_);
}

std::string Study::status() const {
  std::string text;
  for (const Stage& stage : stages_) text += fmt::format("{:18} {}\n", stage.name, stage.isFresh() ? "fresh" : "stale");
  return text + fmt::format("{:18} always runs\n", timingStage);
}

bool Study::runAll() const {
  History history(results_);
  for (const Stage& stage : stages_) {
    if (stage.isFresh()) {
      printMessage(stage.name + ": fresh, and kept");
    } else {
      announceAndRun(stage);
    }
  }
  return timeAndReport(history);
}

bool Study::runStage(const std::string& name) const {
  const auto stage = std::ranges::find(stages_, name, &Stage::name);
  if (stage == stages_.end() && name != timingStage) {
    Texts names{timingStage};
    for (const Stage& known : stages_) names.push_back(known.name);
    throw UsageError(fmt::format("--stage: the experiment has no stage '{}'; {}", name, suggestion(name, names)));
  }
  History history(results_);
  if (name == timingStage) return timeAndReport(history);
  announceAndRun(*stage);
  fmt::print("Wrote {}\n", stage->output.string());
  return true;
}

std::string Study::profileTables() const {
  std::string text;
  if (const auto traces = freshOutputs(stages_, "kernels")) {
    const auto [table, omissions] = kernelTable(*traces);
    writeCsv(folder_ / "kernels.csv", table);
    text += table.rows.empty() ? "Kernels: the traces hold none\n"
                               : fmt::format("Kernels, from one trace of {} events for each arm:\n{}",
                                             *experiment_.kernels.events, table.toText());
    for (const std::string& omission : omissions) text += omission + '\n';
  }
  if (const auto files = freshOutputs(stages_, "ncu")) {
    const bench::Table table = metricTable(*files);
    writeCsv(folder_ / "metrics.csv", table);
    text += "Nsight Compute, mean for a launch:\n" + table.toText();
  }
  if (const auto reports = freshOutputs(stages_, "nsys")) {
    text += fmt::format("Nsight Systems:\n  {}\n  {}\n", reports->front().string(), reports->back().string());
  }
  return text;
}

// The timing comes last, so that no other fault throws it away.
bool Study::timeAndReport(History& history) const {
  for (const char* name : {"kernels.csv", "metrics.csv"}) {
    const OutputFile stale = bench::claimResult(folder_ / name, "format,");
    fs::remove(stale.path());
  }
  const std::array facts{factsOf(experiment_.arms[0], machine_, results_),
                         factsOf(experiment_.arms[1], machine_, results_)};
  const ProductCheck::Result products = products_.compare(freshOutputs(stages_, "products"));
  std::string report = describeArms(facts) + products.details + profileTables();

  const Timing timing = timeArms(experiment_, folder_);
  report += describeTiming(experiment_, timing);
  if (const auto interval = timing.ratio.interval.value(); interval.most > 2 * interval.least) {
    report += "The runs are too noisy to tell much; raise experiment.repeats or make each run longer\n";
  }
  if (products.differ) report += "FAILED: the arms' products differ, so they are not timed on the same work\n";
  fmt::print("{}", report);
  bench::writeResult(folder_ / "report.txt", report);
  writeCsv(folder_ / "record.csv", sideBySide(facts));
  writeCsv(folder_ / "scores.csv", scoreTable(timing));
  history.append(experiment_, timing, facts, products.verdict);
  fmt::print("Wrote {}, and a row of experiments.md and experiments.csv beside it\n", folder_.string());
  return !products.differ;
}

}  // namespace penstock::experiment
