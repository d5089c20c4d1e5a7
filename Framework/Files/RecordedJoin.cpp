#include "Framework/Files/RecordedJoin.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "Framework/Digest.h"
#include "Framework/Error.h"
#include "Framework/File.h"
#include "Framework/Files/OutputPolicy.h"
#include "Framework/Files/Paths.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;
using RecordedShape = RecordedOutput::Shape;

std::vector<RecordedOutput> setsIn(const fs::path& folder) {
  std::vector<RecordedOutput> sets;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (entry.extension() != ".penstock") continue;
    const fs::path path = folder / entry.stem().string().substr(1);
    std::optional<Record> record = isPresent(path) ? std::nullopt : Record::read(entry);
    const auto isNamed = [](const Record::Member& member) { return !member.name.empty(); };
    const auto isThere = [&](const Record::Member& member) { return isPresent(folder / member.name); };
    if (record && std::ranges::all_of(record->members, isNamed) && std::ranges::any_of(record->members, isThere))
      sets.push_back({RecordedShape::Set, path, std::move(*record)});
  }
  return sets;
}

std::vector<RecordedOutput> findUnchecked(const fs::path& path) {
  const bool isFolder = fs::is_directory(path);
  if (std::optional<Record> record = Record::read(Record::pathFor(path));
      record && (isFolder || record->members.size() == 1)) {
    return {{isFolder ? RecordedShape::Folder : RecordedShape::File, path, std::move(*record)}};
  }
  if (isFolder) return setsIn(path);
  for (RecordedOutput& set : setsIn(path.parent_path())) {
    std::erase_if(set.record.members, [&](const Record::Member& member) { return member.name != path.filename(); });
    if (set.record.members.empty()) continue;
    // Two tables of one set must not pass for shards of each other.
    const Provenance& made = set.record.provenance;
    set.record.kind += ": " + withoutShardMark(path.filename(), made.shard, made.shards);
    return {{RecordedShape::File, path, std::move(set.record)}};
  }
  return {};
}

void refuseUnrecordedEntries(const RecordedOutput& folder) {
  std::set<fs::path> recorded;
  for (const Record::Member& member : folder.record.members) recorded.insert(folder.placeOf(member));
  for (const fs::path& entry : fs::directory_iterator(folder.path)) {
    if (recorded.contains(entry)) continue;
    throw Error(fmt::format("'{}' is no recorded file, so it would be left out; move it away", entry.string()));
  }
}

struct Piece {
  fs::path place;
  const Record::Member* member;
};

// Calls `use` with the bytes from `begin` up to `end`, a part at a time.
template <class Use>
void readRange(const File& file, std::uint64_t begin, std::uint64_t end, const Use& use) {
  constexpr std::uint64_t mostBytes = 1 << 20;
  for (std::vector<std::byte> bytes; begin < end; begin += bytes.size()) {
    bytes.resize(std::min(mostBytes, end - begin));
    file.readAt(begin, bytes);
    use(std::span<const std::byte>(bytes));
  }
}

// The writer's stages are gone through again, so that the result can be merged in its turn.
void joinPieces(const std::vector<Piece>& pieces, const fs::path& target) {
  Writer& writer = *currentWriter();
  writer.stage = Writer::Stage::Prepare;
  OutputFile output(target);
  const auto write = [&](std::span<const std::byte> bytes) { output.write(bytes); };
  std::optional<std::uint64_t> firstHead;
  for (const auto& [place, member] : pieces) {
    if (member->tailBytes > 0 && pieces.size() > 1) {
      throw Error(fmt::format("'{}' was written at the end of its job, and its plugin does not say how such files join",
                              place.string()));
    }
    const File file(place, O_RDONLY);
    std::uint64_t head = 0;
    readRange(file, 0, member->headBytes, [&](std::span<const std::byte> bytes) {
      head = digestOf(bytes, head);
      if (!firstHead) write(bytes);
    });
    if (head != firstHead.value_or(head)) {
      throw Error(fmt::format("'{}' and '{}' cannot be one file: they differ in what does not grow with the events",
                              pieces.front().place.string(), place.string()));
    }
    firstHead = head;
    writer.stage = member->tailBytes > 0 ? Writer::Stage::Finish : Writer::Stage::Events;
    readRange(file, member->headBytes, file.size(), write);
  }
  output.commit();
}

}  // namespace

fs::path RecordedOutput::placeOf(const Record::Member& member) const {
  if (shape == Shape::File) return path;
  return (shape == Shape::Folder ? path : path.parent_path()) / member.name;
}

std::vector<RecordedOutput> RecordedOutput::find(const fs::path& path) {
  std::vector<RecordedOutput> found = findUnchecked(resolvedPath(path));
  for (const RecordedOutput& output : found) {
    if (output.shape == Shape::Folder) refuseUnrecordedEntries(output);
    for (const Record::Member& member : output.record.members) {
      const fs::path place = output.placeOf(member);
      if (currentWriter()->policy->inputs.fingerprint(place) == member.fingerprint) continue;
      throw Error(fmt::format("'{}' has changed since it was written; copy or make it again", place.string()));
    }
  }
  return found;
}

std::string joinRecorded(const std::vector<const RecordedOutput*>& parts, const fs::path& output) {
  const RecordedOutput& first = *parts.front();
  std::map<std::string, std::vector<Piece>> files;
  for (const RecordedOutput* part : parts) {
    const Provenance& made = part->record.provenance;
    for (const Record::Member& member : part->record.members) {
      const std::string name =
          part->shape == RecordedShape::File ? "" : withoutShardMark(member.name, made.shard, made.shards);
      files[name].push_back({part->placeOf(member), &member});
    }
  }
  if (first.shape == RecordedShape::File) {
    joinPieces(files.at(""), output);
    return fmt::format("{} files joined in {}", parts.size(), output.string());
  }
  const Provenance& made = first.record.provenance;
  std::optional<OutputFolder> folder;
  first.shape == RecordedShape::Folder
      ? folder.emplace(output)
      : folder.emplace(output, OutputFolder::Shared{withoutShardMark(first.path.filename(), made.shard, made.shards)});
  for (const auto& [name, pieces] : files) joinPieces(pieces, folder->partialPath() / name);
  folder->commit();
  return fmt::format("{} files in {}", files.size(), output.string());
}

}  // namespace penstock::detail
