#include "Framework/Plan/InputFiles.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <functional>

#include "Framework/OutputFile.h"
#include "Framework/Plan/ResolvedJob.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

std::string placeOf(const Section& section, const std::string& key) {
  const Setting* setting = section.find(key);
  return fmt::format("{}: {}.{}", (setting != nullptr ? setting->origin : section.origin).place, section.name, key);
}

bool isPlainFile(const fs::path& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown);
}

}  // namespace

std::set<fs::path> inputFilesOf(const Plan& plan) {
  std::set<fs::path> inputs;
  for (const std::uint32_t index : plan.order) {
    const Node& node = plan.nodes[index];
    if (node.versions.empty()) {
      for (const fs::path& file : node.component->inputFiles()) inputs.insert(fs::absolute(file).lexically_normal());
    }
    if (node.type->role == Role::Sink) continue;
    for (const ResolvedSection& section : sectionsOf(node)) {
      for (const NamedPath& named : section.paths) inputs.insert(named.path);
    }
  }
  std::erase_if(inputs, std::not_fn(isPlainFile));
  return inputs;
}

void requireFilesOfVersions(const Node& node) {
  if (node.versions.empty()) return;
  const std::vector<ResolvedSection> sections = sectionsOf(node);
  for (std::size_t version = 0; version < node.versions.size(); ++version) {
    for (const auto& [key, path] : sections[version + 1].paths) {
      if (std::error_code unknown; fs::exists(path, unknown)) continue;
      throw Error(fmt::format("{}: there is no '{}'", placeOf(node.versions[version].section, key), path.string()));
    }
  }
}

void refuseOutputsOverInputs(const Plan& plan) {
  std::optional<std::set<fs::path>> inputs;
  for (const std::uint32_t sink : plan.sinks) {
    if (plan.sinkAt(sink).mayNameInputs()) continue;
    const ResolvedSection section = sectionsOf(plan.nodes[sink]).front();
    for (const NamedPath& output : section.paths) {
      if (!isPlainFile(output.path)) continue;
      if (!inputs) inputs.emplace(inputFilesOf(plan)).insert(plan.jobFiles.begin(), plan.jobFiles.end());
      const auto isIt = [&](const fs::path& input) {
        std::error_code unknown;
        return fs::equivalent(input, output.path, unknown);
      };
      if (std::ranges::none_of(*inputs, isIt)) continue;
      throw UsageError(fmt::format("{}: the job reads '{}', so it cannot also write it; choose another path",
                                   placeOf(plan.nodes[sink].section, output.key), output.path.string()));
    }
  }
}

void refuseToSpoil(const JobFile& job, const char* flag, const fs::path& report, ReportKind kind) {
  const bool isJson = kind == ReportKind::Json;
  const auto refuse = [&](const char* reason) {
    throw UsageError(
        fmt::format("--{} writes {}, but '{}' {}", flag, isJson ? "JSON" : "HTML", report.string(), reason));
  };
  if (report.empty() || (report.string().starts_with("/dev/") && !report.string().starts_with("/dev/shm/"))) return;
  if (report.extension() == ".toml") refuse("looks like a job file");
  for (const Section& section : job.sections) {
    for (const Setting& setting : section.settings) {
      const std::string* text = setting.value.as<std::string>();
      if (text == nullptr || !fs::path(*text).has_extension()) continue;  // so no label or choice
      if (resolvedPath(setting.origin.pathOf(*text)) == resolvedPath(report)) refuse("is a file of the job");
    }
  }
  const char opening = isJson ? '{' : '<';
  char first = opening;
  if (resolvedPath(report).extension() != (isJson ? ".json" : ".html") && isPlainFile(report))
    std::ifstream(report) >> first;
  if (first != opening) refuse("exists and holds something else; choose another path");
}

}  // namespace penstock::detail
