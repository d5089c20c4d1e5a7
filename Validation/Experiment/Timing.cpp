#include "Validation/Experiment/Timing.h"

#include <fmt/format.h>

#include <cmath>

#include "Framework/Command/Terminal.h"
#include "Framework/Error.h"
#include "Framework/Text.h"
#include "Validation/Bench/Measurement.h"
#include "Validation/Bench/Trial.h"

namespace penstock::experiment {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view blanks = " \t\r\n";

std::optional<double> leadingNumber(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t:="), text.size()));
  // With its commas, so that 1,234 is refused and not taken for 1.
  text = text.substr(0, text.find_first_not_of("0123456789+-.,eE"));
  return parseNumber<double>(text.substr(0, text.find_last_of("0123456789") + 1));
}

std::optional<double> findNumber(std::string_view output, std::string_view after) {
  if (!after.empty()) {
    const std::size_t start = output.rfind(after);
    return start == std::string_view::npos ? std::nullopt : leadingNumber(output.substr(start + after.size()));
  }
  if (const auto line = bench::findClosingLine(output)) return line->eventsPerSecond;
  output = output.substr(0, output.find_last_not_of(blanks) + 1);
  output.remove_prefix(output.rfind('\n') + 1);
  return parseNumber<double>(output.substr(std::min(output.find_first_not_of(blanks), output.size())));
}

double scoreOfCommand(const Arm& arm) {
  const bench::ChildResult child = bench::runChild(arm.invocation);
  const std::optional<double> score = findScore(child.output, arm.scoreAfter);
  if (child.status == 0 && score) return *score;
  const std::string place =
      arm.scoreAfter.empty() ? "alone on its last line (or see score_after)" : "after " + toToml(arm.scoreAfter);
  throw Error(fmt::format("[{}] must succeed, and print a score above 0, such as 1234.5, {}, but {}", arm.name, place,
                          child.describe(arm.invocation)));
}

double scoreOfJob(const Arm& arm, const bench::RunLength& length, const fs::path& folder, bool warns) {
  const fs::path path = folder / (arm.name + "-summary.json");
  const bench::Invocation invocation = arm.with(length.options(), folder);
  const bench::ChildResult child = bench::runTimedTrial(invocation, folder, path);
  if (child.status != 0) throw Error(fmt::format("[{}] failed: {}", arm.name, child.describe(invocation)));
  const Summary summary = bench::readSummary(path);
  if (const auto advice = length.shortfall(summary); advice && warns) {
    printMessage(fmt::format("warning: [{}]: {}", arm.name, *advice));
  }
  return summary.eventsPerSecond();
}

std::string verdictOn(const bench::Ratio& ratio, const ExperimentSection& settings) {
  const bench::Ratio::Interval interval = ratio.interval.value();
  const bool couldBeNoise = interval.least <= 1 && interval.most >= 1;
  if (couldBeNoise || 100 * std::abs(ratio.estimate - 1) < *settings.negligible) return "no difference";
  return (ratio.estimate > 1) == (*settings.better == "higher") ? "better" : "worse";
}

}  // namespace

std::optional<double> findScore(std::string_view output, std::string_view after) {
  const std::optional<double> number = findNumber(output, after);
  return number && *number > 0 ? number : std::nullopt;
}

Timing timeArms(const Experiment& experiment, const fs::path& folder) {
  const ExperimentSection& settings = experiment.settings;
  const bench::RunLength length{*settings.seconds, *settings.events};
  const auto measure = [&](const Arm& arm, bool warns) {
    return arm.job ? scoreOfJob(arm, length, folder, warns) : scoreOfCommand(arm);
  };
  for (unsigned run = 0; run < *settings.warmupRuns; ++run) {
    for (const Arm& arm : experiment.arms) measure(arm, false);
  }
  Timing timing{};
  for (unsigned round = 0; round < *settings.repeats; ++round) {
    for (const unsigned arm : {round % 2, 1 - round % 2})
      timing.scores[arm].push_back(measure(experiment.arms[arm], round == 0));
    printMessage(fmt::format("timing [{}/{}]: baseline {:.6g}, modified {:.6g}", round + 1, *settings.repeats,
                             timing.scores[0].back(), timing.scores[1].back()));
  }
  timing.ratio = bench::pairedRatio(timing.scores[1], timing.scores[0], *settings.confidence);
  timing.verdict = verdictOn(timing.ratio, settings);
  return timing;
}

}  // namespace penstock::experiment
