#include "Framework/OutputFile.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <utility>

#include "Framework/Error.h"
#include "Framework/Support/Signals.h"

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

// The system drops a file without a name when its process dies. Null where the file system has none such.
std::FILE* openUnnamed(const fs::path& folder) {
  if (access("/proc/self/fd", X_OK) != 0) return nullptr;  // through which it gets its name
  const int descriptor = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE);
  return descriptor < 0 ? nullptr : fdopen(descriptor, "wb");
}

}  // namespace

void detail::removePartialFilesForGood() {
  unfinished.mutex.lock();
  std::error_code ignored;
  for (const auto& entry : unfinished.partialOf) fs::remove_all(entry.second, ignored);
}

fs::path resolvedPath(const fs::path& path) {
  std::error_code unknown;  // such as a loop of links; whoever opens the file meets the cause
  const fs::path whole = fs::absolute(path, unknown);
  const fs::path target = fs::weakly_canonical(whole, unknown);
  if (unknown) return whole;
  // That leaves a link whose target is missing.
  return fs::is_symlink(target, unknown) ? resolvedPath(target.parent_path() / fs::read_symlink(target)) : target;
}

fs::path shardPath(const fs::path& path, unsigned shard, unsigned shards) {
  if (shards == 1) return path;
  return path.parent_path() /
         fmt::format("{}.shard-{}-of-{}{}", path.stem().string(), shard, shards, path.extension().string());
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  if (isStream(path_)) {
    stream_ = std::fopen(path_.c_str(), "abe");
    if (stream_ == nullptr) throwFileError("create", path_);
    return;
  }
  path_ = resolvedPath(path_);
  const std::scoped_lock lock(unfinished.mutex);
  if (unfinished.partialOf.contains(path_)) {
    throw UsageError(fmt::format("two outputs would both be written to '{}'; give each its own path", path_.string()));
  }
  partialPath_ = path_.parent_path() / fmt::format(".penstock-{}-{}.partial", getpid(), unfinished.serial++);
  stream_ = openUnnamed(path_.parent_path());
  isUnnamed_ = stream_ != nullptr;
  if (!isUnnamed_) stream_ = std::fopen(partialPath_.c_str(), "wbxe");
  if (stream_ == nullptr) throwFileError("create", path_);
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
  if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size())
    throwFileError("write", path_);
}

void OutputFile::close() {
  if (stream_ == nullptr) return;
  if (std::fflush(stream_) != 0 || (!partialPath_.empty() && fsync(fileno(stream_)) != 0))
    throwFileError("write", path_);
  if (isUnnamed_) {
    const std::string open = fmt::format("/proc/self/fd/{}", fileno(stream_));
    const std::scoped_lock lock(unfinished.mutex);
    if (linkat(AT_FDCWD, open.c_str(), AT_FDCWD, partialPath_.c_str(), AT_SYMLINK_FOLLOW) != 0)
      throwFileError("create", path_);
  }
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) throwFileError("write", path_);
}

void OutputFile::commit() {
  close();
  if (partialPath_.empty()) return;
  const std::scoped_lock lock(unfinished.mutex);
  if (std::rename(partialPath_.c_str(), path_.c_str()) != 0) throwFileError("create", path_);
  unfinished.partialOf.erase(path_);
  partialPath_.clear();
}

OutputFolder::OutputFolder(const fs::path& path) : path_(path.empty() ? path : resolvedPath(path)) {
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
