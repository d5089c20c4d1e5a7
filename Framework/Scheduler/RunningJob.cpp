// What a job says of itself, for the outputs that store it and the runs that resume it.

#include "Framework/Scheduler/RunningJob.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <fstream>

#include "Framework/Plan/InputFiles.h"
#include "Framework/Plan/ResolvedJob.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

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
  const ProcessSection& process = *plan.process;
  version = PENSTOCK_VERSION;
  resume = *process.resume;
  overwrite = *process.overwrite;
  rank = place.rank;
  ranks = place.ranks;
  const ProcessSection::Shard part = process.parsedShard().value_or(ProcessSection::Shard{0, 1});
  shard = part.index;
  shards = part.count;
}

std::string RunningJob::hardware() const {
  std::string names = cpuName();
  for (const std::string& name : deviceNames) names += ", " + name;
  return names;
}

std::string RunningJob::resolved() const { return resolvedJob(plan); }

std::string RunningJob::identity() const {
  const ProcessSection& process = *plan.process;
  std::string text = fmt::format("process.events = {}\nprocess.only_events = {}\nprocess.on_error = {}\n",
                                 *process.events, toToml(*process.onlyEvents), toToml(*process.onError));
  for (const std::uint32_t index : plan.order) {
    const Node& node = plan.nodes[index];
    for (const ResolvedSection& section : sectionsOf(node)) {
      for (const auto& [key, value] : section.keys) {
        const bool isOutputPath = node.type->role == Role::Sink && value.as<std::string>() != nullptr &&
                                  std::ranges::count(section.paths, key, &NamedPath::key) > 0;
        if (key != "backend" && !isOutputPath) text += fmt::format("{}.{} = {}\n", section.name, key, toToml(value));
      }
    }
    if (node.type->role == Role::Module) {
      text += fmt::format("{}.backend = {}\n", node.section.name, toToml(node.onDevice ? plan.deviceBackend : "cpu"));
    }
  }
  text += fmt::format("events in the source = {}\n", plan.sourceComponent().size());
  for (const fs::path& file : inputFilesOf(plan))
    text += fmt::format("file {} = {}\n", toToml(file.string()), fingerprintOf(file));
  return text;
}

}  // namespace penstock::detail
