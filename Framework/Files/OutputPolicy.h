#pragma once

// What a job or a command allows its outputs, and who is writing on this thread. OutputFile.h states the policy.

#include <atomic>
#include <functional>
#include <memory>
#include <set>

#include "Framework/Files/InputWatch.h"
#include "Framework/OutputFile.h"

namespace penstock::detail {

struct Writer;

class OutputPolicy {
 public:
  bool overwrite = false;
  bool resume = false;
  unsigned shard = 0;
  unsigned shards = 1;
  unsigned rank = 0;
  std::filesystem::path scratchFolder;    // if there is one, it takes the outputs in place of their own folders
  std::function<std::string()> identity;  // without it, no records are kept
  std::optional<std::string> whyNoResume;
  // If there is one, it says where an output is written in place of its own path. A set's path names nothing itself.
  std::function<std::filesystem::path(const std::filesystem::path& path, bool isSet)> divert;
  InputWatch inputs;
  std::function<bool(const std::filesystem::path&)> isFollowed;  // true for a file that the source would take

  Provenance provenance() const { return {identity(), shard, shards}; }
  // Throws UsageError if the job reads that file.
  void refuseToSpoil(const std::filesystem::path& path, bool worksInPlace = false) const;
  // For as long as the job runs. Throws UsageError if another writer has the path, or its partial files are there.
  void reserve(const std::filesystem::path& path, const Writer& writer, const std::filesystem::path& shown);
  void verifyInputs() const;

 private:
  std::mutex mutex_;
  std::map<std::filesystem::path, const Writer*> writers_;
};

// A component or a command, as its outputs see it.
struct Writer {
  enum class Stage : std::uint8_t { Prepare, Events, Finish };

  Writer(std::shared_ptr<OutputPolicy> ownPolicy, std::string ownKind)
      : policy(std::move(ownPolicy)), kind(std::move(ownKind)) {}

  // Whether --resume has found all that it declared.
  bool isFinished() const { return !finished.empty() && finished.size() == claims; }

  std::shared_ptr<OutputPolicy> policy;
  std::string kind;  // its type
  bool worksInPlace = false;
  bool isDiverted = true;  // by the policy's scratch folder
  std::atomic<Stage> stage = Stage::Prepare;
  std::atomic<bool> keepsProgress = false;  // in checkpoints, or as a file for each group
  // These count only what prepare declared.
  std::size_t claims = 0;
  std::vector<std::filesystem::path> finished;
  std::set<std::filesystem::path> uncommitted;
};

// In its scope, the outputs that this thread declares are that writer's. The pointer must outlive it.
class WriterScope {
 public:
  explicit WriterScope(const std::shared_ptr<Writer>& writer);
  WriterScope(const WriterScope&) = delete;
  WriterScope& operator=(const WriterScope&) = delete;
  ~WriterScope();

 private:
  const std::shared_ptr<Writer>* outer_;
};

// Outside any scope: one with the default policy, which replaces nothing.
std::shared_ptr<Writer> currentWriter();

}  // namespace penstock::detail
