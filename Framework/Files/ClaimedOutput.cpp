#include "Framework/Files/ClaimedOutput.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <climits>
#include <set>

#include "Framework/Digest.h"
#include "Framework/Error.h"
#include "Framework/Files/Paths.h"

namespace penstock {
namespace detail {
namespace {

namespace fs = std::filesystem;

fs::path ownPath(const fs::path& given, const Writer& writer, bool takesShardsName) {
  if (given.empty()) throw UsageError("the path of an output is empty; give one");
  const OutputPolicy& policy = *writer.policy;
  fs::path path = resolvedPath(takesShardsName ? shardPath(given, policy.shard, policy.shards) : given);
  if (Record::pathFor(path).filename().string().size() > NAME_MAX) {
    throw UsageError(fmt::format("the name of '{}' is too long; choose a shorter one", path.string()));
  }
  if (policy.scratchFolder.empty() || !writer.isDiverted) return path;
  const fs::path folder =
      resolvedPath(policy.scratchFolder) / fmt::format("{:016x}", digestOf(path.parent_path().string()));
  fs::create_directories(folder);
  return folder / path.filename();
}

fs::path finalPath(const fs::path& given, const Writer& writer, bool takesShardsName, bool isSet) {
  const fs::path path = ownPath(given, writer, takesShardsName);
  return writer.policy->divert ? writer.policy->divert(path, isSet) : path;
}

// The folder need not have been made yet.
void requireWritable(fs::path folder, const fs::path& output) {
  while (!isPresent(folder)) folder = folder.parent_path();
  if (access((folder / ".").c_str(), W_OK) != 0) throwFileError("create", output);
}

void takeModeOf(const fs::path& replaced, const fs::path& replacement) {
  struct stat status {};
  if (stat(replaced.c_str(), &status) != 0) return;
  // Only root can give a file away, and only a member can choose its group. Another group gets no more than anybody.
  const bool keepsGroup = chown(replacement.c_str(), status.st_uid, status.st_gid) == 0 ||
                          chown(replacement.c_str(), static_cast<uid_t>(-1), status.st_gid) == 0;
  const mode_t withheld = keepsGroup ? 0 : S_IRWXG & ~(status.st_mode << 3);
  chmod(replacement.c_str(), status.st_mode & ACCESSPERMS & ~withheld);
}

}  // namespace

ClaimedOutput::ClaimedOutput(const fs::path& given, Shape shape, OutputRules rules, OwnsFile ownsFile)
    : writer_(currentWriter()),
      policy_(*writer_->policy),
      shape_(shape),
      rules_(std::move(rules)),
      ownsFile_(std::move(ownsFile)),
      path_(finalPath(given, *writer_, !rules_.isOfOneGroup, shape == Shape::Set)),
      folder_(shape == Shape::Folder ? path_ : path_.parent_path()),
      worksInPlace_(rules_.replacesInput || (writer_->worksInPlace && writer_->claims == 0)),
      keepsRecord_(policy_.identity && !rules_.whyNotFinished),
      mayReplace_(policy_.overwrite || (writer_->isDiverted && !policy_.scratchFolder.empty())) {
  if (rules_.isOfOneGroup) writer_->keepsProgress = true;
  policy_.reserve(path_, *writer_, shape == Shape::Set ? folder_ : path_);
  if (shape == Shape::Set) return;
  policy_.refuseToSpoil(path_, worksInPlace_);
  std::error_code unknown;
  if (isPresent(path_) &&
      !(shape == Shape::File ? fs::is_regular_file(path_, unknown) : fs::is_directory(path_, unknown))) {
    throw UsageError(fmt::format("'{}' exists already and is not a {}, as this output has to be; choose another path",
                                 given.string(), shape == Shape::File ? "plain file" : "folder"));
  }
}

void ClaimedOutput::lock() {
  if (writer_->stage != Writer::Stage::Prepare && writer_->claims > 0 && !rules_.isOfOneGroup) {
    throw Error(fmt::format("it declares '{}' after its other files; do so in prepare, so that --resume knows of it",
                            path_.string()));
  }
  if (std::error_code error;
      (shape_ == Shape::Set || rules_.isOfOneGroup) && !fs::create_directories(folder_, error) && error) {
    throw Error(fmt::format("cannot make the folder '{}': {}; choose another", folder_.string(), error.message()));
  }
  if (rules_.isSharedByRanks && policy_.rank != 0) {
    work_.emplace(path_, WorkFolder::Role::OtherRank);
    return;
  }
  if (policy_.resume && access(path_.parent_path().c_str(), W_OK) != 0) judge();
  if (!isFinished_) {
    work_.emplace(path_, WorkFolder::Role::Owner);
    if (keepsRecord_) policy_.identity();  // reads the inputs while they are sure to be there
    judge();
    judgeCheckpoints();
  }
  if (writer_->stage != Writer::Stage::Prepare || rules_.isOfOneGroup) return;
  ++writer_->claims;
  if (isFinished_) return writer_->finished.push_back(shape_ == Shape::Set ? folder_ : path_);
  writer_->uncommitted.insert(path_);
}

fs::path ClaimedOutput::placeOf(const Record::Member& member) const {
  return shape_ == Shape::File ? path_ : folder_ / member.name;
}

std::vector<fs::path> ClaimedOutput::listWhatIsThere(const std::optional<Record>& record) const {
  if (shape_ == Shape::File) return isPresent(path_) ? std::vector{path_} : std::vector<fs::path>{};
  std::set<std::string> recorded;
  for (std::size_t index = 0; record && index < record->members.size(); ++index)
    recorded.insert(record->members[index].name);
  std::vector<fs::path> there;
  std::error_code absent;
  for (const fs::path& entry : fs::directory_iterator(folder_, absent)) {
    const std::string name = entry.filename();
    const std::string plainName = withoutShardMark(name, policy_.shard, policy_.shards);
    if (recorded.contains(name) ||
        (ownsFile_ && ownsFile_(plainName) && shardPath(plainName, policy_.shard, policy_.shards) == name)) {
      policy_.refuseToSpoil(entry);
      there.push_back(entry);
    } else if (shape_ == Shape::Folder) {
      throw UsageError(fmt::format("'{}' exists already, and holds '{}'; remove it, or name a new or empty folder",
                                   path_.string(), name));
    }
  }
  return there;
}

std::optional<std::string> ClaimedOutput::whyNotThisJobs(const std::optional<Record>& record,
                                                         const std::vector<fs::path>& there) const {
  if (policy_.whyNoResume) return policy_.whyNoResume;
  if (rules_.whyNotFinished) return rules_.whyNotFinished(path_);
  if (!record || !keepsRecord_) return "there is no record of what made it";
  std::size_t intact = 0;
  for (const Record::Member& member : record->members) {
    if (!isPresent(placeOf(member))) continue;
    if (fingerprintOf(placeOf(member)) != member.fingerprint) {
      return fmt::format("'{}' has changed since it was written", placeOf(member).filename().string());
    }
    ++intact;
  }
  if (intact != there.size()) return "there is no record of what made some of its files";
  Provenance wanted = policy_.provenance();
  if (!record->replacedInput.empty()) {
    boost::replace_all(wanted.identity, record->members.front().fingerprint, record->replacedInput);
  }
  return record->provenance.differenceFrom(wanted);
}

// An empty file is what mktemp makes.
bool ClaimedOutput::holdsItsKind() const {
  return rules_.isOfItsKind && (fs::is_empty(path_) || rules_.isOfItsKind(path_));
}

void ClaimedOutput::judge() {
  const std::optional<Record> record = rules_.whyNotFinished ? std::nullopt : Record::read(Record::pathFor(path_));
  const std::vector<fs::path> there = listWhatIsThere(record);
  mayReplace_ = mayReplace_ || (policy_.resume && !policy_.whyNoResume && work_ && work_->mayReplace());
  if (there.empty()) return;
  const std::optional<std::string> why = policy_.resume ? whyNotThisJobs(record, there) : "";
  if (!why) {
    // Otherwise the job was killed among the renames.
    isFinished_ = !record || record->members.size() == there.size();
    mayReplace_ = true;
  }
  if (mayReplace_ || holdsItsKind()) return;
  const std::string name = (shape_ == Shape::Folder ? path_ : *std::ranges::min_element(there)).string();
  if (!policy_.resume) {
    throw UsageError(fmt::format("'{}' exists{}; choose another path, or replace it with --overwrite", name,
                                 rules_.isOfItsKind ? " and holds something else" : ""));
  }
  throw UsageError(
      fmt::format("cannot resume '{}': {}\n  Choose another path, or add --overwrite to replace it", name, *why));
}

void ClaimedOutput::judgeCheckpoints() {
  if (!work_->holdsCheckpoints()) return;
  const bool mayGoOn = policy_.resume && !policy_.whyNoResume;
  if (isFinished_ || (!mayGoOn && mayReplace_)) return work_->dropCheckpoints();
  if (policy_.whyNoResume) {
    throw UsageError(fmt::format("cannot resume '{}': {}\n  Choose another path, or drop it with --overwrite",
                                 work_->path().string(), *policy_.whyNoResume));
  }
  if (!policy_.resume) {
    throw UsageError(
        fmt::format("'{}' holds the work of an unfinished job; go on with --resume, or drop it with --overwrite",
                    work_->path().string()));
  }
  const std::optional<Record> record = Record::read(work_->recordPath());
  if (const auto why = record && policy_.identity ? record->provenance.differenceFrom(policy_.provenance())
                                                  : "there is no record of what made it") {
    throw UsageError(
        fmt::format("cannot resume '{}': {}\n  Restore those, or start again with --overwrite in place of --resume",
                    work_->path().string(), *why));
  }
}

const fs::path& ClaimedOutput::keepWork() const {
  writer_->keepsProgress = true;
  if (!work_) throw Error(fmt::format("'{}' is finished, and has no work to keep", path_.string()));
  if (policy_.rank != 0 || !policy_.identity) return work_->path();
  if (!isPresent(work_->recordPath())) {
    const fs::path scratch = newScratch();
    Record{writer_->kind, policy_.provenance()}.write(scratch);
    renameDurably(scratch, work_->recordPath());
    syncFolder(path_.parent_path());
  }
  if (mayReplace_ && isPresent(path_)) work_->allowReplacing();
  return work_->path();
}

std::string ClaimedOutput::admit(const std::string& name) const {
  if (shape_ != Shape::Set) return name;
  const fs::path place = shardPath(folder_ / name, policy_.shard, policy_.shards);
  policy_.reserve(place, *writer_, place);
  policy_.refuseToSpoil(place);
  if (!mayReplace_ && isPresent(place)) {
    throw UsageError(fmt::format("'{}' exists; choose another folder, or replace it with --overwrite", place.string()));
  }
  return place.filename();
}

void ClaimedOutput::publish(const fs::path& whole, std::vector<Record::Member> members) {
  if (isFinished_) return;
  std::optional<Record> record;
  if (keepsRecord_ || shape_ != Shape::File) {
    record = {writer_->kind, keepsRecord_ ? policy_.provenance() : Provenance{}, std::move(members)};
  }
  if (keepsRecord_) {
    for (Record::Member& member : record->members) {
      member.fingerprint = fingerprintOf(shape_ == Shape::File ? whole : whole / member.name);
    }
    if (policy_.inputs.isWatched(path_)) record->replacedInput = policy_.inputs.fingerprint(path_);
  }
  policy_.verifyInputs();
  moveIntoPlace(whole, record);
  isFinished_ = true;
  if (!rules_.isOfOneGroup) writer_->uncommitted.erase(path_);
  work_->dropCheckpoints();
  work_.reset();
}

// The old files go, then the record comes, then the new files: so no crash mixes two runs, and --resume can always
// tell.
void ClaimedOutput::moveIntoPlace(const fs::path& whole, const std::optional<Record>& record) const {
  const fs::path recordPath = Record::pathFor(path_);
  std::vector<fs::path> old = listWhatIsThere(Record::read(recordPath));
  for (std::size_t index = 0; shape_ != Shape::File && index < record->members.size(); ++index) {
    const fs::path place = placeOf(record->members[index]);
    if (isPresent(place)) old.push_back(place);
    takeModeOf(place, whole / record->members[index].name);
  }
  if (!old.empty() && !mayReplace_ && !holdsItsKind()) {
    throw Error(
        fmt::format("'{}' has appeared meanwhile. Move it away, then go on with --resume", old.front().string()));
  }
  const fs::path newRecord = newScratch();
  if (keepsRecord_) record->write(newRecord);
  if (shape_ != Shape::Set) takeModeOf(path_, whole);
  if (shape_ == Shape::File) {
    takeModeOf(path_, newRecord);
    policy_.inputs.forget(path_);
  } else {
    for (const fs::path& file : old) fs::remove(file);
  }
  keepsRecord_ ? renameDurably(newRecord, recordPath) : void(fs::remove(recordPath));
  if (shape_ != Shape::Set) return renameDurably(whole, path_);
  for (const Record::Member& member : record->members) {
    if (std::rename((whole / member.name).c_str(), placeOf(member).c_str()) != 0)
      throwFileError("create", placeOf(member));
  }
  syncFolder(folder_);
}

}  // namespace detail

using detail::ClaimedOutput;

OutputClaim::OutputClaim(const std::filesystem::path& path, OutputRules rules)
    : claimed_(std::make_unique<ClaimedOutput>(path, ClaimedOutput::Shape::File, std::move(rules))) {
  claimed_->lock();
}

OutputClaim::~OutputClaim() = default;

bool OutputClaim::check(const std::filesystem::path& path, const OutputRules& rules) {
  if (detail::isStream(path)) return false;
  ClaimedOutput output(path, ClaimedOutput::Shape::File, rules);
  // Rank 0 has judged it, and may be writing by now.
  if (output.writer().policy->rank != 0) return false;
  // The lock finds a job that is writing it, and clears what a killed one left.
  if (rules.isOfOneGroup && detail::isPresent(output.path().string() + ".partial")) {
    output.lock();
  } else {
    output.judge();
  }
  if (rules.isOfOneGroup && !output.isFinished()) detail::requireWritable(output.folder(), path);
  return output.isFinished();
}

const std::filesystem::path& OutputClaim::path() const { return claimed_->path(); }

bool OutputClaim::isFinished() const { return claimed_->isFinished(); }

bool OutputClaim::mayReplace() const { return claimed_->mayReplace(); }

std::filesystem::path OutputClaim::newScratch() const { return claimed_->newScratch(); }

const std::filesystem::path& OutputClaim::keepWork() const { return claimed_->keepWork(); }

void OutputClaim::verifyInputs() const { claimed_->writer().policy->verifyInputs(); }

// Nothing is known of how it was written, so all of it counts as written at the end.
void OutputClaim::publish(const std::filesystem::path& whole) const {
  claimed_->publish(whole, {{"", "", 0, std::filesystem::file_size(whole)}});
}

}  // namespace penstock
