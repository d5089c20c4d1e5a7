#include "Framework/Merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "Framework/Backend/Registry.h"
#include "Framework/Digest.h"
#include "Framework/Error.h"
#include "Framework/Files/OutputPolicy.h"
#include "Framework/Files/Paths.h"
#include "Framework/Files/RecordedJoin.h"
#include "Framework/Support/EventSelection.h"
#include "Framework/Support/Text.h"

namespace penstock {
namespace {

namespace fs = std::filesystem;

std::vector<MergedFormat>& mergedFormats() {
  static std::vector<MergedFormat> formats;
  return formats;
}

struct MergedPart {
  fs::path path;
  std::string kind;
  Provenance provenance;
  const MergedFormat* format = nullptr;  // or else:
  std::optional<detail::RecordedOutput> recorded{};
};
using MergedJob = std::map<unsigned, const MergedPart*>;  // by shard

void addParts(const fs::path& path, std::vector<MergedPart>& parts) {
  if (!detail::isPresent(path)) {
    const bool isUnfinished = detail::isPresent(path.string() + ".partial");
    throw Error(fmt::format("cannot read '{}': {}", path.string(),
                            isUnfinished ? "the job that writes it has not finished" : "there is no such file"));
  }
  noteInput(path);
  for (const MergedFormat& format : mergedFormats()) {
    const std::optional<Provenance> made = fs::is_regular_file(path) ? format.provenanceOf(path) : std::nullopt;
    if (made) return parts.push_back({path, format.name, *made, &format});
  }
  std::vector<detail::RecordedOutput> found = detail::RecordedOutput::find(path);
  if (found.empty()) {
    throw Error(fmt::format(
        "nothing says what made '{}'. Give the output of a job; if it was copied, bring its record '{}' too",
        path.string(), fs::is_directory(path) ? ".*.penstock" : detail::Record::pathFor(path).filename().string()));
  }
  // A folder that shards were merged into also holds their result, which then stands for them.
  const auto whole = std::ranges::find(found, 1U, [](const auto& output) { return output.record.provenance.shards; });
  if (whole != found.end()) {
    std::erase_if(found, [made = whole->record](const detail::RecordedOutput& output) {
      const Provenance& own = output.record.provenance;
      return own.shards > 1 && output.record.kind == made.kind && own.identity == made.provenance.identity;
    });
  }
  for (const detail::RecordedOutput& output : found) {
    if (output.record.provenance.identity == found.front().record.provenance.identity) continue;
    throw Error(
        fmt::format("'{}' holds the files of different jobs:{}Remove those that are stale", path.string(),
                    firstDifferentLine(found.front().record.provenance.identity, found.front().path.filename().string(),
                                       output.record.provenance.identity, output.path.filename().string())));
  }
  for (detail::RecordedOutput& output : found) {
    parts.push_back({output.path, output.record.kind, output.record.provenance, nullptr, output});
  }
}

constexpr std::string_view mergedInputKey = "merged input = ";

// Some events of one source, whatever the conditions that they were given.
struct MergedInput {
  std::string source;  // a digest
  detail::EventSelection events;
};

// An identity's lines say either what was read, or what was done with it.
struct IdentityLines {
  explicit IdentityLines(const std::string& identity) {
    std::istringstream lines(identity);
    std::string source;
    std::uint64_t count = Source::endless;
    std::optional<detail::EventSelection> listed;
    for (std::string line; std::getline(lines, line);) {
      const std::size_t equals = line.find(" = ");
      const std::string value = equals == std::string::npos ? "" : line.substr(equals + 3);
      if (line.starts_with(detail::pieceLineStart))
        std::istringstream(line.substr(detail::pieceLineStart.size())) >> firstNumber;
      if (line.starts_with(mergedInputKey)) {
        inputs.push_back(readInput(value));
      } else if (line.starts_with("process.events") || line.starts_with("events in the source")) {
        count = std::min(count, detail::parseWholeNumber(value).value_or(count));
      } else if (line.starts_with("process.only_events")) {
        if (value.size() > 2) listed = detail::EventSelection::parse(value.substr(1, value.size() - 2));
      } else if (!line.starts_with("conditions.")) {
        (line.starts_with("source.") || line.starts_with("file ") ? source : method) += line + '\n';
      }
    }
    if (!inputs.empty()) return;
    inputs.push_back({fmt::format("{:016x}", digestOf(source)), listed.value_or(detail::EventSelection({{0, count}}))});
  }

  static MergedInput readInput(const std::string& text) {
    std::istringstream words(text);
    std::string source;
    words >> source;
    std::vector<EventRange> ranges;
    for (EventRange range{}; words >> range.first >> range.end && range.first < range.end;) ranges.push_back(range);
    return {source, detail::EventSelection(ranges)};
  }

  static std::string lineOf(const MergedInput& input) {
    std::string line = std::string(mergedInputKey) + input.source;
    for (const EventRange range : input.events.ranges()) line += fmt::format(" {} {}", range.first, range.end);
    return line + '\n';
  }

  std::string method;
  std::vector<MergedInput> inputs;
  std::uint64_t firstNumber = 0;
};

std::vector<MergedJob> groupByJob(const std::vector<MergedPart>& parts) {
  const MergedPart& first = parts.front();
  const auto methodOf = [](const MergedPart& part) {
    const bool isFolder = part.recorded && part.recorded->shape != detail::RecordedOutput::Shape::File;
    return fmt::format("{}{}\n{}", part.kind, isFolder ? ", a folder" : "",
                       IdentityLines(part.provenance.identity).method);
  };
  const std::string method = methodOf(first);
  std::vector<MergedJob> jobs;
  std::map<std::pair<std::string, unsigned>, std::size_t> numbers;
  for (const MergedPart& part : parts) {
    if (methodOf(part) != method) {
      throw Error(
          fmt::format("these are not shards of one job, nor one job on several inputs:{}Give only outputs of one "
                      "kind, from the same parameters and build",
                      firstDifferentLine(method, first.path.string(), methodOf(part), part.path.string())));
    }
    const auto [number, isNewJob] =
        numbers.try_emplace({part.provenance.identity, part.provenance.shards}, jobs.size());
    if (isNewJob) jobs.emplace_back();
    if (const auto [earlier, isNew] = jobs[number->second].emplace(part.provenance.shard, &part); !isNew) {
      throw Error(fmt::format("'{}' and '{}' are both shard {}/{} of one job; give each once",
                              earlier->second->path.string(), part.path.string(), part.provenance.shard,
                              part.provenance.shards));
    }
  }
  return jobs;
}

void requireAllShards(const MergedJob& job, const std::vector<MergedJob>& jobs) {
  const MergedPart& given = *job.begin()->second;
  const unsigned shards = given.provenance.shards;
  if (job.size() == shards) return;
  unsigned missing = 0;
  while (job.contains(missing)) ++missing;
  const auto textOf = [](const MergedPart& part) {
    return fmt::format("{} shards\n{}", part.provenance.shards, part.provenance.identity);
  };
  // Another job that lacks shards too was probably meant to be this one.
  for (const MergedJob& other : jobs) {
    const MergedPart& stranger = *other.begin()->second;
    if (&other == &job || other.size() == stranger.provenance.shards) continue;
    throw Error(
        fmt::format("these are not shards of one job:{}Give every shard of each job",
                    firstDifferentLine(textOf(given), given.path.string(), textOf(stranger), stranger.path.string())));
  }
  throw Error(
      fmt::format("{} of the {} shards are given, and the first that is missing beside '{}' is made by --shard {}/{}",
                  job.size(), shards, given.path.string(), missing, shards));
}

// It lists the inputs, so that none can be merged in a second time.
std::string identityOfWhole(const std::vector<MergedJob>& jobs) {
  const auto firstOf = [](const MergedJob& job) -> const MergedPart& { return *job.begin()->second; };
  if (jobs.size() == 1) return firstOf(jobs.front()).provenance.identity;
  const IdentityLines first(firstOf(jobs.front()).provenance.identity);
  std::string identity = first.method;
  if (first.firstNumber > 0) identity += fmt::format("{}{}\n", detail::pieceLineStart, first.firstNumber);
  std::multimap<std::string, std::pair<detail::EventSelection, fs::path>> held;  // by source
  for (const MergedJob& job : jobs) {
    for (const MergedInput& input : IdentityLines(firstOf(job).provenance.identity).inputs) {
      for (auto [other, end] = held.equal_range(input.source); other != end; ++other) {
        const auto& [events, holder] = other->second;
        if (input.events.without(events).size() == input.events.size()) continue;
        throw Error(fmt::format("'{}' and '{}' hold the events of one input; give only one of them", holder.string(),
                                firstOf(job).path.string()));
      }
      held.emplace(input.source, std::pair(input.events, firstOf(job).path));
      identity += IdentityLines::lineOf(input);
    }
  }
  return identity;
}

}  // namespace

bool detail::registerMergedFormat(const MergedFormat& format) noexcept {
  mergedFormats().push_back(format);
  return true;
}

std::optional<Provenance> recordedProvenance(const fs::path& file, std::string_view type) {
  const std::optional<detail::Record> record = detail::Record::read(detail::Record::pathFor(resolvedPath(file)));
  if (!record || record->kind != type) return std::nullopt;
  return detail::RecordedOutput::find(file).at(0).record.provenance;
}

std::string withoutInput(const std::string& identity) { return IdentityLines(identity).method; }

std::string mergeOutputs(const std::vector<fs::path>& inputs, const fs::path& output, bool overwrite) {
  detail::loadShippedPlugins();  // any of them may know the format
  const auto writer = std::make_shared<detail::Writer>(std::make_shared<detail::OutputPolicy>(), "");
  const detail::WriterScope scope(writer);
  std::vector<MergedPart> parts;
  for (const fs::path& input : inputs) addParts(input, parts);
  if (parts.empty()) throw UsageError("there is nothing to merge");
  const std::vector<MergedJob> jobs = groupByJob(parts);
  MergeTask task;
  task.output = output;
  std::vector<const detail::RecordedOutput*> recorded;
  for (const MergedJob& job : jobs) {
    requireAllShards(job, jobs);
    task.jobs.emplace_back();
    task.firstNumbers.push_back(IdentityLines(job.begin()->second->provenance.identity).firstNumber);
    for (const auto& [shard, part] : job) {
      task.jobs.back().push_back(part->path);
      if (part->recorded) recorded.push_back(&*part->recorded);
    }
  }
  task.provenance.identity = identityOfWhole(jobs);
  writer->kind = parts.front().kind;
  writer->policy->overwrite = overwrite;
  writer->policy->identity = [&task] { return task.provenance.identity; };
  return recorded.empty() ? parts.front().format->join(task) : detail::joinRecorded(recorded, output);
}

}  // namespace penstock
