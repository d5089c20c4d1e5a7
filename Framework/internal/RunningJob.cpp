// What a job says of itself, for the outputs that store it and the runs that resume it.

#include "Framework/internal/RunningJob.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <fstream>
#include <set>

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

struct ResolvedSection {
  std::string name;
  std::vector<std::pair<std::string, Value>> keys;
  std::vector<fs::path> paths;  // that its parameters name
};

// So that a job means the same from any working directory.
Value withAbsolutePaths(const Value& value, std::vector<fs::path>& paths) {
  if (const auto* list = value.as<Value::List>()) {
    Value::List absolute;
    for (const Value& element : *list) absolute.push_back(withAbsolutePaths(element, paths));
    return absolute;
  }
  if (value.as<std::string>()->empty()) return value;
  const fs::path path = fs::absolute(*value.as<std::string>()).lexically_normal();
  return paths.emplace_back(path.has_filename() ? path : path.parent_path()).string();
}

ResolvedSection resolve(const Section& section, const Component& component, bool withDefaults) {
  ResolvedSection resolved{section.name, {}, {}};
  const std::vector<ParameterBase*>& parameters = component.declaredParameters();
  for (const Setting& setting : section.settings) {
    const auto isIt = [&](const ParameterBase* parameter) { return parameter->spec().name == setting.key; };
    if (std::ranges::none_of(parameters, isIt)) resolved.keys.emplace_back(setting.key, setting.value);
  }
  std::ranges::sort(resolved.keys, {}, [](const auto& key) { return std::pair(key.first != "type", key.first); });
  Faults alreadyReported({});
  for (const ParameterBase* parameter : parameters) {
    const ParameterSpec& spec = parameter->spec();
    std::optional<Value> value = valueOf(section, spec, alreadyReported);
    if (!value && withDefaults) value = spec.fallback;
    if (!value) continue;
    resolved.keys.emplace_back(spec.name,
                               spec.scalar == ScalarType::Path ? withAbsolutePaths(*value, resolved.paths) : *value);
  }
  return resolved;
}

std::vector<ResolvedSection> sectionsOf(const Node& node) {
  std::vector<ResolvedSection> sections{resolve(node.section, *node.component, node.versions.empty())};
  for (const NamedVersion& version : node.versions) {
    ResolvedSection& resolved = sections.emplace_back(resolve(version.section, *node.component, true));
    std::erase_if(resolved.keys, [](const auto& key) { return key.first == "type"; });
    resolved.keys.emplace_back("valid", version.valid);
  }
  return sections;
}

std::string sectionText(const ResolvedSection& section) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start < section.name.size(); start += parts.back().size() + 1) {
    parts.push_back(section.name.substr(start, section.name.find('.', start) - start));
  }
  const auto isBare = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '-'; };
  for (std::string& part : parts) {
    if (!std::ranges::all_of(part, isBare)) part = toToml(part);
  }
  std::string text = fmt::format("\n[{}]\n", fmt::join(parts, "."));
  for (const auto& [key, value] : section.keys) text += fmt::format("{} = {}\n", key, toToml(value));
  return text;
}

std::string resolvedJob(const Plan& plan) {
  ResolvedSection process = resolve(plan.processSection, *plan.process, true);
  std::erase_if(process.keys, [](const auto& key) { return key.first == "resume" || key.first == "overwrite"; });
  std::string text = fmt::format("format = {}\n{}", JobFile::formatVersion, sectionText(process));
  for (const std::uint32_t node : plan.order) {
    for (const ResolvedSection& section : sectionsOf(plan.nodes[node])) text += sectionText(section);
  }
  return text;
}

// Reading a large file whole would cost as much as the job, so its time of change stands in for most of it.
std::string fingerprintOf(const fs::path& path) {
  constexpr std::size_t mostRead = 16 << 20;
  const std::uintmax_t size = fs::file_size(path);
  std::ifstream file(path, std::ios::binary);
  std::string start(std::min<std::uintmax_t>(size, mostRead), '\0');
  file.read(start.data(), static_cast<std::streamsize>(start.size()));
  boost::crc_32_type crc;
  crc.process_bytes(start.data(), start.size());
  std::string text = fmt::format("{} bytes, checksum {:08x}", size, crc.checksum());
  if (size > mostRead)
    text += fmt::format(" of its start, changed at {}", fs::last_write_time(path).time_since_epoch().count());
  return text;
}

std::string identityOf(const Plan& plan) {
  const Process& process = *plan.process;
  std::string text = fmt::format("process.events = {}\nprocess.only_events = {}\nprocess.on_error = {}\n",
                                 *process.events, toToml(*process.onlyEvents), toToml(*process.onError));
  std::set<fs::path> inputs;
  for (const std::uint32_t index : plan.order) {
    const Node& node = plan.nodes[index];
    for (const ResolvedSection& section : sectionsOf(node)) {
      const bool isSink = node.type->role == Role::Sink;
      for (const auto& [key, value] : section.keys) {
        const std::string* path = value.as<std::string>();
        const bool isOutputPath = isSink && path != nullptr && std::ranges::count(section.paths, fs::path(*path)) > 0;
        if (key != "backend" && !isOutputPath) text += fmt::format("{}.{} = {}\n", section.name, key, toToml(value));
      }
      if (!isSink) inputs.insert(section.paths.begin(), section.paths.end());
    }
    if (node.type->role == Role::Module) {
      text += fmt::format("{}.backend = {}\n", node.section.name, toToml(node.onDevice ? plan.deviceBackend : "cpu"));
    }
    if (!node.versions.empty()) continue;
    for (const fs::path& file : node.component->inputFiles()) inputs.insert(fs::absolute(file).lexically_normal());
  }
  text += fmt::format("events in the source = {}\n", plan.sourceComponent().size());
  for (const fs::path& file : inputs) {
    if (fs::is_regular_file(file)) text += fmt::format("file {} = {}\n", toToml(file.string()), fingerprintOf(file));
  }
  return text;
}

std::string cpuName() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name") && line.find(": ") != std::string::npos) return line.substr(line.find(": ") + 2);
  }
  return "an unknown CPU";
}

}  // namespace

RunningJob::RunningJob(const Plan& jobPlan, Ranks::Place ownPlace)
    : plan(jobPlan), place(ownPlace), tables(plan.tables.size()), stored(plan.sinks.size()) {
  const Process& process = *plan.process;
  version = PENSTOCK_VERSION;
  hardware = cpuName();
  resolved = resolvedJob(plan);
  resume = *process.resume;
  overwrite = *process.overwrite;
  rank = place.rank;
  ranks = place.ranks;
  const Process::Shard part = process.parsedShard().value_or(Process::Shard{0, 1});
  shard = part.index;
  shards = part.count;
  identity = [this] { return identityOf(plan); };
}

}  // namespace penstock::detail
