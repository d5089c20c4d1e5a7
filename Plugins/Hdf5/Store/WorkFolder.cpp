#include "Plugins/Hdf5/Store/WorkFolder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "Framework/Error.h"
#include "Framework/OutputFile.h"
#include "Plugins/Hdf5/Store/Journal.h"

namespace penstock::hdf5 {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view ownerLockName = "lock";
// Shared by the other ranks, which may outlive a rank 0 that was killed.
constexpr std::string_view ranksLockName = "lock-ranks";
constexpr std::string_view permitName = "overwrite";
constexpr std::string_view wholeName = "whole.h5";
constexpr std::string_view partPrefix = "part-";

// Through any symbolic link, so that two names of one file share a lock.
fs::path finalPath(const fs::path& output) {
  fs::path path = resolvedPath(output);
  std::error_code unknown;  // then creating it fails, with the cause
  if (!path.has_filename() || (fs::exists(path, unknown) && !fs::is_regular_file(path, unknown))) {
    throw UsageError(fmt::format("'{}' is not a plain file, as an HDF5 output has to be", output.string()));
  }
  return path;
}

}  // namespace

WorkFolder::WorkFolder(const fs::path& output, Role role)
    : output_(finalPath(output)), path_(pathFor(output_)), role_(role) {
  if (role == Role::Owner) {
    claim();
    removeUnlisted();
  } else if (!fs::exists(path_ / ownerLockName) ||
             !lock_.emplace(path_ / ranksLockName, O_RDWR | O_CREAT).tryLock(LOCK_SH)) {
    throw Error(fmt::format("this rank cannot join '{}'; put the output where all ranks can see it", path_.string()));
  }
}

void WorkFolder::claim() {
  const auto refuse = [&] {
    throw Error(
        fmt::format("another job or output is writing '{}'; wait for it, or choose another path", output_.string()));
  };
  // An owner that has just finished removes the lock's file, perhaps after this has opened it.
  do {
    if (mkdir(path_.c_str(), ACCESSPERMS) != 0 && errno != EEXIST) throwFileError("create", path_);
    if (!lock_.emplace(path_ / ownerLockName, O_RDWR | O_CREAT).tryLock(LOCK_EX)) refuse();
  } while (!lock_->isAtItsPath());
  if (!File(path_ / ranksLockName, O_RDWR | O_CREAT).tryLock(LOCK_EX)) refuse();
  syncFolder(path_.parent_path());
}

WorkFolder::~WorkFolder() {
  try {
    if (role_ != Role::Owner) return;
    if (holdsWork()) return;
    removeUnlisted();
    fs::remove(path_ / ranksLockName);
    fs::remove(path_ / ownerLockName);
    lock_.reset();  // NFS keeps a hidden name for a removed file that is open
    fs::remove(path_);
  } catch (const fs::filesystem_error&) {
    // The next owner tidies up.
  }
}

std::vector<fs::path> WorkFolder::partFiles() const {
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(path_)) {
    if (file.filename().string().starts_with(partPrefix)) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

std::vector<fs::path> WorkFolder::parts() const {
  std::vector<fs::path> parts;
  for (fs::path& file : partFiles()) {
    if (file.extension() == Journal::extension) parts.push_back(file.replace_extension());
  }
  return parts;
}

fs::path WorkFolder::newPart() const {
  for (unsigned number = 0;; ++number) {
    fs::path part = path_ / fmt::format("{}{}", partPrefix, number);
    if (const int made = open(part.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE); made >= 0) {
      close(made);
      return part;
    }
    if (errno != EEXIST) throwFileError("create", part);
  }
}

std::optional<fs::path> WorkFolder::whole() const {
  return fs::exists(path_ / wholeName) ? std::optional(path_ / wholeName) : std::nullopt;
}

// A journal must never outlast its part.
void WorkFolder::removeParts() const {
  for (fs::path& part : parts()) fs::remove(part += Journal::extension);
  syncFolder(path_);
  for (const fs::path& file : partFiles()) fs::remove(file);
}

void WorkFolder::removeUnlisted() const {
  if (whole()) return removeParts();
  const std::vector<fs::path> listed = parts();
  for (const fs::path& file : partFiles()) {
    if (file.extension() != Journal::extension && std::ranges::count(listed, file) == 0) fs::remove(file);
  }
  if (listed.empty()) fs::remove(path_ / permitName);
}

void WorkFolder::discardWork() const {
  removeParts();
  fs::remove(path_ / wholeName);
}

void WorkFolder::allowReplacing() const { File(path_ / permitName, O_WRONLY | O_CREAT).sync(); }

bool WorkFolder::mayReplace() const { return fs::exists(path_ / permitName); }

void WorkFolder::commit(const fs::path& sealed) const { renameDurably(sealed, path_ / wholeName); }

void WorkFolder::publish() const {
  removeParts();
  if (fs::exists(output_) && !mayReplace()) {
    throw Error(fmt::format("'{}' has appeared meanwhile. Move it away, then go on with --resume", output_.string()));
  }
  renameDurably(path_ / wholeName, output_);
}

}  // namespace penstock::hdf5
