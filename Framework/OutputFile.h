#pragma once

// Making one of these declares an output, and the framework decides the rest. Make it in prepare.
//  - It is claimed at once, so no other output or job can write it, and it appears whole or not at all.
//  - It replaces nothing without --overwrite, and never an input or the job file. A replaced file keeps its mode.
//  - Under --shard it gets the shard's name, and `penstock merge` can join it.
//  - A record beside it, .NAME.penstock, holds its checksum and what made it. --resume and merge trust only that.

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace penstock {
namespace detail {
class ClaimedOutput;
class FileStream;
struct Staging;
}  // namespace detail

// What made an output.
struct Provenance {
  std::string identity;  // as JobInfo::identity gives it
  unsigned shard = 0;
  unsigned shards = 1;

  // Nothing if they are the same; otherwise text for OutputRules::whyNotFinished.
  std::optional<std::string> differenceFrom(const Provenance& wanted) const;
};

// Where an output departs from the defaults.
struct OutputRules {
  // For a report that is quick to make again: it replaces an earlier one of its kind, and keeps no record beside it.
  static OutputRules ofReport(std::function<bool(const std::filesystem::path&)> isOfItsKind) {
    return {std::move(isOfItsKind), [](const std::filesystem::path& /*file*/) { return "it holds something else"; }};
  }

  // A file for which this is true is replaced without --overwrite, as a report replaces an earlier one of its kind.
  std::function<bool(const std::filesystem::path&)> isOfItsKind{};
  // For a format that itself says what made it, and so gets no record beside it. With --resume: why the file that is
  // there is not this job's whole result, or nothing if it is.
  std::function<std::optional<std::string>(const std::filesystem::path&)> whyNotFinished{};
  // It holds one event or group of events, such as a frame, so it keeps its name under --shard. Its folder is made.
  bool isOfOneGroup = false;
  // It is made in place of the input of that name, which it replaces as it would any other file.
  bool replacesInput = false;
  // Every rank claims it. Rank 0 owns it, and the others may add files to its work folder.
  bool isSharedByRanks = false;
};

// The right to write one file. It is for a store that needs a path or checkpoints; OutputFile is simpler.
// Until it is published, its data are in the folder NAME.partial.
class OutputClaim {
 public:
  // Throws UsageError if the policy refuses the path, and Error while another job has it.
  explicit OutputClaim(const std::filesystem::path& path, OutputRules rules = {});
  ~OutputClaim();

  // For files that are claimed only when their events come: refuses now what the claim would refuse then, and keeps
  // the job's other outputs off the path. True if --resume finds it finished.
  static bool check(const std::filesystem::path& path, const OutputRules& rules = {});

  // Absolute, and with the shard's name.
  const std::filesystem::path& path() const;
  // With --resume: an earlier run wrote it. If all of a sink's outputs are finished, it is shown no event.
  bool isFinished() const;
  // Whatever is there, as under --overwrite.
  bool mayReplace() const;

  // A name for a partial file that no other process has. What is not published is removed, after a kill by the next
  // run.
  std::filesystem::path newScratch() const;
  // The folder for checkpoints. What is put there stays until the output is published, and --resume hands it only to
  // the same job.
  const std::filesystem::path& keepWork() const;
  // Throws Error if an input has changed since the job began. Call it before a checkpoint.
  void verifyInputs() const;

  // Moves a whole and flushed file, which lies in the work folder, to the output's name. That ends the claim.
  void publish(const std::filesystem::path& whole) const;

 private:
  std::unique_ptr<detail::ClaimedOutput> claimed_;
};

// A file that is written from start to end. `penstock merge` joins its shards if it has a heading that was written in
// prepare, then what each event added, and nothing from finish. A pipe or a device, such as /dev/stdout, is just
// written.
class OutputFile {
 public:
  explicit OutputFile(const std::filesystem::path& path, OutputRules rules = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Where it will be: with the shard's name.
  const std::filesystem::path& path() const { return path_; }

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  // In prepare: what follows is no part of the heading, so `penstock merge` keeps it as it does what events add.
  void endHeading();
  // Flushes to the disk and frees the descriptor. Close all of several files before the first is committed.
  void close();
  void commit();

 private:
  std::filesystem::path path_;
  std::unique_ptr<detail::ClaimedOutput> claimed_;  // null for a stream, and in an OutputFolder
  std::shared_ptr<detail::FileStream> stream_;      // null if there is nothing to write, since it is finished
};

// Files that appear together. With --overwrite they replace all that an earlier run left, and nothing else.
class OutputFolder {
 public:
  // The files of a folder that may hold others too. Under --shard each gets the shard's name.
  struct Shared {
    std::string name;                                    // of the set: its record is .NAME.penstock in the folder
    std::function<bool(const std::string&)> ownsFile{};  // for those whose record is lost
  };

  // The whole folder, which must be new, empty, or the earlier run's alone.
  explicit OutputFolder(const std::filesystem::path& path);
  OutputFolder(const std::filesystem::path& path, Shared shared);
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;
  ~OutputFolder();

  const std::filesystem::path& path() const;
  // Where its OutputFiles go until commit.
  const std::filesystem::path& partialPath() const;
  // Commits its OutputFiles too.
  void commit();

 private:
  std::shared_ptr<detail::Staging> staging_;
};

// For a command that runs no job: no output may replace this file, and none is committed once it has changed.
void noteInput(const std::filesystem::path& path);

// Absolute, and through any symbolic link, even one whose target is missing: two names of one file give the same.
std::filesystem::path resolvedPath(const std::filesystem::path& path);

// "out.h5" becomes "out.shard-1-of-3.h5", unless it has that mark already or the job has only one shard.
std::filesystem::path shardPath(const std::filesystem::path& path, unsigned shard, unsigned shards);

// For messages: the first line at which two identities, or other texts, differ, each under its name.
std::string firstDifferentLine(const std::string& left, const std::string& leftName, const std::string& right,
                               const std::string& rightName);

}  // namespace penstock
