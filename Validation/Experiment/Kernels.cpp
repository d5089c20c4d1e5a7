#include "Validation/Experiment/Kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "Framework/Error.h"
#include "Framework/Support/Json.h"
#include "Validation/Bench/Results.h"

namespace penstock::experiment {
namespace {

constexpr std::array armNames{"baseline", "modified"};

struct Launches {
  std::uint64_t count = 0;
  double microseconds = 0;
  std::uint64_t registers = 0;
  std::uint64_t localBytes = 0;
};

using KernelName = std::pair<std::string, std::string>;  // module, kernel
using Kernels = std::map<KernelName, std::array<Launches, 2>>;

void addTrace(const Json& root, std::size_t arm, Kernels& kernels) {
  if (root.at("format") != 1) throw Error("it has another format");
  for (const Json& event : root.at("traceEvents")) {
    if (event.value("cat", "") != "kernel") continue;
    const Json& details = event.at("args");
    Launches& launches = kernels[{details.at("module").get<std::string>(), event.at("name").get<std::string>()}][arm];
    ++launches.count;
    launches.microseconds += event.at("dur").get<double>();
    launches.registers = std::max(launches.registers, details.at("registers").get<std::uint64_t>());
    launches.localBytes = std::max(launches.localBytes, details.at("local_bytes").get<std::uint64_t>());
  }
}

bench::Table::Row figuresOf(const Launches& launches, double allMicroseconds) {
  if (launches.count == 0) return {"0", "", "", "", "", ""};
  return {std::to_string(launches.count),
          fmt::format("{:.1f}", launches.microseconds),
          fmt::format("{:.2f}", launches.microseconds / static_cast<double>(launches.count)),
          fmt::format("{:.1f}%", 100 * launches.microseconds / allMicroseconds),
          std::to_string(launches.registers),
          std::to_string(launches.localBytes)};
}

std::string changeOf(const std::array<Launches, 2>& arms) {
  if (arms[0].count == 0) return "new";
  return arms[1].count == 0 ? "gone" : percentChange(arms[1].microseconds / arms[0].microseconds);
}

}  // namespace

std::string percentChange(double ratio) { return fmt::format("{:+.2f}%", 100 * (ratio - 1)); }

KernelTable kernelTable(const std::array<std::filesystem::path, 2>& traces) {
  Kernels kernels;
  std::array<double, 2> totals{};
  std::vector<std::string> omissions;
  for (std::size_t arm = 0; arm < traces.size(); ++arm) {
    try {
      const Json root = Json::parse(bench::readWholeFile(traces[arm]));
      addTrace(root, arm, kernels);
      for (const Json& omission : root.at("omissions")) {
        omissions.push_back(fmt::format("In the {} trace, {}", armNames.at(arm), omission.get<std::string>()));
      }
    } catch (const std::exception& error) {
      throw Error(fmt::format("{} is not a trace that this Penstock reads: {}", traces[arm].string(), error.what()));
    }
    for (const auto& [name, arms] : kernels) totals[arm] += arms[arm].microseconds;
  }
  std::vector<std::pair<KernelName, std::array<Launches, 2>>> ranked(kernels.begin(), kernels.end());
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& kernel) {
    return std::max(kernel.second[0].microseconds, kernel.second[1].microseconds);
  });
  bench::Table table{
      {"kernel", "module", "arm", "launches", "total_us", "mean_us", "share", "registers", "local_bytes", "change"}};
  for (const auto& [name, arms] : ranked) {
    for (std::size_t arm = 0; arm < arms.size(); ++arm) {
      bench::Table::Row& row = table.rows.emplace_back(figuresOf(arms[arm], totals[arm]));
      row.insert(row.begin(), {name.second, name.first, armNames.at(arm)});
      row.push_back(arm == 0 ? "" : changeOf(arms));
    }
  }
  return {table, omissions};
}

}  // namespace penstock::experiment
