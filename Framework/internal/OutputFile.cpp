#include "Framework/OutputFile.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <utility>

#include "Framework/Error.h"
#include "Framework/OutputFolder.h"
#include "Framework/internal/Signals.h"

namespace penstock {

namespace fs = std::filesystem;

namespace {

// Never destroyed, since a signal may arrive while the program exits.
struct Unfinished {
  std::mutex mutex;
  std::map<fs::path, fs::path> partialOf;  // by the final path
  unsigned serial = 0;
};
Unfinished& unfinished = *new Unfinished;

bool isStream(const fs::path& path) {
  std::error_code unknown;  // then opening fails, with the cause
  // /dev/stdout looks like a plain file when it is redirected to one.
  const std::string name = path.string();
  return name.empty() || name.starts_with("/dev/std") || name.starts_with("/dev/fd/") ||
         (fs::exists(path, unknown) && !fs::is_regular_file(path, unknown));
}

fs::path resolved(const fs::path& path) {
  std::error_code unknown;
  fs::path target = fs::weakly_canonical(fs::absolute(path), unknown);
  return unknown ? path : target;
}

}  // namespace

void detail::removePartialFilesForGood() {
  unfinished.mutex.lock();
  std::error_code ignored;
  for (const auto& entry : unfinished.partialOf) fs::remove_all(entry.second, ignored);
}

fs::path shardPath(const fs::path& path, unsigned shard, unsigned shards) {
  if (shards == 1) return path;
  return path.parent_path() /
         fmt::format("{}.shard-{}-of-{}{}", path.stem().string(), shard, shards, path.extension().string());
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (isStream(path_)) {
    stream_ = std::fopen(path_.c_str(), "abe");
    if (stream_ == nullptr) fail("create");
    return;
  }
  path_ = resolved(path_);
  const std::scoped_lock lock(unfinished.mutex);
  if (unfinished.partialOf.contains(path_)) {
    throw UsageError(fmt::format("two outputs would both be written to '{}'; give each its own path", path_.string()));
  }
  partialPath_ = path_.parent_path() / fmt::format(".penstock-{}-{}.partial", getpid(), unfinished.serial++);
  stream_ = std::fopen(partialPath_.c_str(), "wbxe");
  if (stream_ == nullptr) fail("create");
  unfinished.partialOf[path_] = partialPath_;
}

OutputFile::~OutputFile() {
  if (stream_ != nullptr) std::fclose(stream_);
  if (partialPath_.empty()) return;
  const std::scoped_lock lock(unfinished.mutex);
  std::remove(partialPath_.c_str());
  unfinished.partialOf.erase(path_);
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (stream_ == nullptr) throw Error(fmt::format("{} was written to after it was closed", path_.string()));
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail("write");
}

void OutputFile::close() {
  if (stream_ == nullptr) return;
  if (std::fflush(stream_) != 0 || (!partialPath_.empty() && fsync(fileno(stream_)) != 0)) fail("write");
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) fail("write");
}

void OutputFile::commit() {
  close();
  if (partialPath_.empty()) return;
  const std::scoped_lock lock(unfinished.mutex);
  if (std::rename(partialPath_.c_str(), path_.c_str()) != 0) fail("create");
  unfinished.partialOf.erase(path_);
  partialPath_.clear();
}

void OutputFile::fail(const char* action) const {
  const std::string cause = std::generic_category().message(errno);
  throw Error(fmt::format("cannot {} '{}': {}; check that its folder exists, can be written and has space", action,
                          path_.string(), cause));
}

OutputFolder::OutputFolder(const fs::path& path) : path_(path.empty() ? path : resolved(path)) {
  if (path.empty()) throw UsageError("the name of the folder to write is empty; give one");
  if (!path_.has_filename()) path_ = path_.parent_path();
  std::error_code error;
  if (fs::exists(path_, error) && !(fs::is_directory(path_) && fs::is_empty(path_, error))) {
    throw Error(fmt::format("{} exists already; remove it, or name a new or empty folder", path.string()));
  }
  partialPath_ = fmt::format("{}.partial-{}", path_.string(), getpid());
  const std::scoped_lock lock(unfinished.mutex);
  if (error || !fs::create_directory(partialPath_, error)) {
    throw Error(fmt::format("cannot create the folder \"{}\": {}", path.string(),
                            error ? error.message() : partialPath_.string() + " is in the way"));
  }
  unfinished.partialOf[path_] = partialPath_;
}

OutputFolder::~OutputFolder() {
  const std::scoped_lock lock(unfinished.mutex);
  std::error_code ignored;
  fs::remove_all(partialPath_, ignored);
  unfinished.partialOf.erase(path_);
}

void OutputFolder::commit() {
  const std::scoped_lock lock(unfinished.mutex);
  std::error_code error;
  fs::rename(partialPath_, path_, error);
  if (error) throw Error(fmt::format("cannot create the folder \"{}\": {}", path_.string(), error.message()));
}

}  // namespace penstock
