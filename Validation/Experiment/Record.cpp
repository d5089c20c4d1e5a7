#include "Validation/Experiment/Record.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <sstream>

#include "Validation/Bench/Fingerprint.h"

namespace penstock::experiment {
namespace {

namespace fs = std::filesystem;
using bench::Fingerprint;

// Its lines as one list. Nothing if the program is absent or fails.
std::optional<std::string> answerOf(const bench::Invocation& question) {
  const bench::ChildResult child = bench::runChild(question);
  if (child.status != 0) return std::nullopt;
  std::istringstream output(child.output);
  Texts lines;
  for (std::string line; std::getline(output >> std::ws, line);) lines.push_back(line);
  return fmt::format("{}", fmt::join(lines, ", "));
}

// The build or, for a command, the files among its words.
Fingerprint programOf(const Arm& arm, const fs::path& results) {
  Fingerprint fingerprint(results);
  if (arm.job) fingerprint.addBuild(arm.invocation.words.front());
  std::vector<std::string> words;
  boost::split(words, arm.command, boost::is_any_of(" \t\n\"';&|<>()="));
  for (const std::string& word : words) {
    std::error_code absent;
    if (fs::is_regular_file(arm.invocation.directory / word, absent))
      fingerprint.addPath(arm.invocation.directory / word);
  }
  return fingerprint;
}

Fingerprint inputsOf(const Arm& arm, const fs::path& results) {
  Fingerprint fingerprint(results);
  for (const fs::path& input : arm.inputs) fingerprint.addPath(input);
  return fingerprint;
}

}  // namespace

Facts machineFacts() {
  const auto ask = [](const char* field) {
    return answerOf({{"nvidia-smi", fmt::format("--query-gpu={}", field), "--format=csv,noheader"}}).value_or("none");
  };
  return {{"host", bench::hostName()}, {"gpu", ask("name")}, {"driver", ask("driver_version")}};
}

Facts factsOf(const Arm& arm, const Facts& machine, const fs::path& results) {
  Facts facts = machine;
  facts["commit"] = answerOf({{"git", "rev-parse", "--short=12", "HEAD"}, {}, arm.checkout}).value_or("unknown");
  const auto dirty = answerOf({{"git", "--no-optional-locks", "status", "--porcelain"}, {}, arm.checkout});
  facts["dirty files"] = dirty == "" ? "none" : dirty.value_or("unknown");
  facts["program hash"] = programOf(arm, results).toText();
  if (!arm.inputs.empty()) facts["inputs hash"] = inputsOf(arm, results).toText();
  for (const Texts& variables : {bench::steeringVariables(), arm.invocation.environment}) {
    for (const std::string& variable : variables) {
      const std::size_t equals = variable.find('=');
      facts[fmt::format("${}", variable.substr(0, equals))] = variable.substr(equals + 1);
    }
  }
  if (!arm.job) {
    facts["command"] = arm.command;
    return facts;
  }
  facts["program"] = arm.invocation.words.front();
  facts["job"] = arm.job->name;
  for (const JobFile::Section& section : arm.job->sections) {
    for (const JobFile::Setting& setting : section.settings)
      facts[section.name + "." + setting.key] = toToml(setting.value);
  }
  return facts;
}

std::string fingerprintOf(const Arm& arm, const Facts& machine, const fs::path& results) {
  Fingerprint fingerprint = programOf(arm, results);
  fingerprint.addMachine().addText(inputsOf(arm, results).toText());
  for (const auto& [name, value] : machine) fingerprint.addText(value);
  if (arm.job) fingerprint.addJob(*arm.job);
  return fingerprint.toText();
}

bench::Table sideBySide(const std::array<Facts, 2>& facts) {
  Facts all = facts[0];
  all.insert(facts[1].begin(), facts[1].end());
  bench::Table table{{"fact", "baseline", "modified"}};
  for (const auto& [name, value] : all) {
    bench::Table::Row& row = table.rows.emplace_back(1, name);
    for (const Facts& arm : facts) row.push_back(arm.contains(name) ? arm.at(name) : "(not set)");
  }
  return table;
}

Texts differences(const std::array<Facts, 2>& facts) {
  Texts lines;
  for (const bench::Table::Row& row : sideBySide(facts).rows) {
    if (row[1] != row[2]) lines.push_back(fmt::format("{}: {} -> {}", row[0], row[1], row[2]));
  }
  return lines;
}

}  // namespace penstock::experiment
