#include "Framework/Plan/InputFiles.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Plan/ResolvedJob.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

std::string placeOf(const Section& section, const std::string& key) {
  const Setting* setting = section.find(key);
  return fmt::format("{}: {}.{}", (setting != nullptr ? setting->origin : section.origin).place, section.name, key);
}

}  // namespace

std::vector<fs::path> inputFilesOf(const Node& node) {
  std::vector<fs::path> inputs;
  const std::vector<std::string> incidental = node.component->incidentalKeys();
  for (const ResolvedSection& section :
       node.type->role == Role::Sink ? std::vector<ResolvedSection>{} : sectionsOf(node)) {
    for (const NamedPath& named : section.paths) {
      if (std::ranges::count(incidental, named.key) == 0) inputs.push_back(named.path);
    }
  }
  if (!node.versions.empty()) return inputs;
  for (const fs::path& file : node.component->inputFiles()) inputs.push_back(fs::absolute(file).lexically_normal());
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

void refusePathsOverInputs(const Node& sink, const OutputPolicy& policy) {
  const std::vector<fs::path> ownInputs = inputFilesOf(sink);
  const ResolvedSection section = sectionsOf(sink).front();
  for (const auto& [key, path] : section.paths) {
    try {
      const auto isTwin = [&, &own = key, &file = path](const NamedPath& other) {
        return other.key != own && other.path == file;
      };
      if (std::error_code unknown; fs::is_regular_file(path, unknown) && std::ranges::any_of(section.paths, isTwin)) {
        throw UsageError(fmt::format("another of its keys names '{}' too; give each its own file", path.string()));
      }
      if (std::ranges::count(ownInputs, path) == 0) policy.refuseToSpoil(path, sink.writer->worksInPlace);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", placeOf(sink.section, key), error.what()));
    }
  }
}

}  // namespace penstock::detail
