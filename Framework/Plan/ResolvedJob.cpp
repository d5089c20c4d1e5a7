#include "Framework/Plan/ResolvedJob.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "Framework/Plan/Tolerances.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

// So that a job means the same from any working directory.
Value withAbsolutePaths(const Value& value, const std::string& key, std::vector<NamedPath>& paths) {
  if (const auto* list = value.as<Value::List>()) {
    Value::List absolute;
    for (const Value& element : *list) absolute.push_back(withAbsolutePaths(element, key, paths));
    return absolute;
  }
  if (value.as<std::string>()->empty()) return value;
  const fs::path path = fs::absolute(*value.as<std::string>()).lexically_normal();
  paths.push_back({key, path.has_filename() ? path : path.parent_path()});
  return paths.back().path.string();
}

ResolvedSection resolve(const Section& section, const Component& component, bool withDefaults) {
  ResolvedSection resolved{section.name, {}, {}};
  const std::vector<ParameterBase*>& parameters = component.declaredParameters();
  for (const Setting& setting : section.settings) {
    const auto isIt = [&](const ParameterBase* parameter) { return parameter->spec().name == setting.key; };
    if (std::ranges::none_of(parameters, isIt)) resolved.keys.emplace_back(setting.key, setting.value);
  }
  std::ranges::stable_sort(resolved.keys, {}, [](const auto& key) {  // paths keep their order
    return std::pair(key.first != "type",
                     key.first.substr(0, key.first.starts_with(namedPaths) ? namedPaths.size() : std::string::npos));
  });
  FaultList alreadyReported({});
  for (const ParameterBase* parameter : parameters) {
    const ParameterSpec& spec = parameter->spec();
    std::optional<Value> value = valueOf(section, spec, alreadyReported);
    if (!value && withDefaults) value = spec.fallback;
    if (!value) continue;
    resolved.keys.emplace_back(
        spec.name, spec.scalar == ScalarType::Path ? withAbsolutePaths(*value, spec.name, resolved.paths) : *value);
  }
  return resolved;
}

std::string dottedName(const std::string& name) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start < name.size(); start += parts.back().size() + 1) {
    parts.push_back(name.substr(start, name.find('.', start) - start));
  }
  const auto isBare = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '-'; };
  for (std::string& part : parts) {
    if (!std::ranges::all_of(part, isBare)) part = toToml(part);
  }
  return fmt::format("{}", fmt::join(parts, "."));
}

std::string sectionText(const ResolvedSection& section) {
  std::string text = fmt::format("\n[{}]\n", dottedName(section.name));
  for (const auto& [key, value] : section.keys) text += fmt::format("{} = {}\n", dottedName(key), toToml(value));
  return text;
}

}  // namespace

std::vector<ResolvedSection> sectionsOf(const Node& node) {
  std::vector<ResolvedSection> sections{resolve(node.section, *node.component, node.versions.empty())};
  for (const NamedVersion& version : node.versions) {
    ResolvedSection& resolved = sections.emplace_back(resolve(version.section, *node.component, true));
    std::erase_if(resolved.keys, [](const auto& key) { return key.first == "type"; });
    resolved.keys.emplace_back("valid", version.valid);
  }
  return sections;
}

std::string resolvedJob(const Plan& plan) {
  ResolvedSection process = resolve(plan.processSection, *plan.process, true);
  std::erase_if(process.keys, [](const auto& key) {
    return key.first == "resume" || key.first == "overwrite" || key.first == "scratch_outputs";
  });
  std::string text = fmt::format("format = {}\n{}", JobFile::formatVersion, sectionText(process));
  for (const std::uint32_t node : plan.order) {
    if (!plan.nodes[node].impliedBy.empty()) continue;
    for (const ResolvedSection& section : sectionsOf(plan.nodes[node])) text += sectionText(section);
  }
  return text;
}

}  // namespace penstock::detail

std::string penstock::writeOutJob(const JobFile& job) {
  using namespace detail;
  const Plan plan = makePlan(job);
  std::string text = fmt::format("format = {}\n{}", JobFile::formatVersion,
                                 sectionText(resolve(plan.processSection, *plan.process, false)));
  for (const Node& node : plan.nodes) {
    if (!node.impliedBy.empty()) continue;
    std::vector<ResolvedSection> sections = sectionsOf(node);
    sections.front() = resolve(node.section, *node.component, false);
    for (const ResolvedSection& section : sections) text += sectionText(section);
  }
  for (const Section& section : job.sections) {
    if (isToleranceSection(section)) text += sectionText(resolve(section, Component(), false));
  }
  return text;
}
