#include "Framework/Files/WorkFolder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <mutex>
#include <random>
#include <set>

#include "Framework/Error.h"
#include "Framework/Files/Paths.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view ownerLockName = "lock";
constexpr std::string_view ranksLockName = "lock-ranks";
constexpr std::string_view workRecordName = "record";
constexpr std::string_view permitName = "overwrite";
constexpr std::string_view droppedMarkName = "dropped";
constexpr std::string_view scratchPrefix = "new-";

bool isScratch(const std::string& name) { return name.starts_with(scratchPrefix); }

bool isCheckpoint(const std::string& name) {
  return !isScratch(name) && !name.starts_with(".nfs") && name != ownerLockName && name != ranksLockName &&
         name != workRecordName && name != permitName && name != droppedMarkName;
}

// Never destroyed, since a signal may arrive while the program exits.
struct OwnedFolders {
  std::mutex mutex;
  std::set<WorkFolder*> folders;
};
OwnedFolders& owned = *new OwnedFolders;

}  // namespace

WorkFolder::WorkFolder(const fs::path& output, Role role) : path_(output.string() + ".partial") {
  if (role == Role::Owner) {
    const std::scoped_lock lock(owned.mutex);
    lockAsOwner(output);
    removeLeftovers();
    owned.folders.insert(this);
  } else if (!isPresent(path_ / ownerLockName) ||
             !lock_.emplace(path_ / ranksLockName, O_RDWR | O_CREAT).tryLock(LOCK_SH)) {
    throw Error(fmt::format("this rank cannot join '{}'; put the output where all ranks can see it", path_.string()));
  }
}

void WorkFolder::lockAsOwner(const fs::path& output) {
  const auto refuse = [&] {
    throw Error(
        fmt::format("another job or output is writing '{}'; wait for it, or choose another path", output.string()));
  };
  // What replaces a private file is private from the start.
  struct stat replaced {};
  const bool isPrivate = stat(output.c_str(), &replaced) == 0 && (replaced.st_mode & S_IROTH) == 0;
  // An owner that has just finished removes the lock's file, perhaps after this has opened it.
  do {
    if (mkdir(path_.c_str(), isPrivate ? S_IRWXU : ACCESSPERMS) != 0 && errno != EEXIST)
      throwFileError("create", output);
    std::error_code gone;
    if (!isPresent(path_ / ownerLockName) && !(fs::is_directory(path_, gone) && fs::is_empty(path_, gone)) && !gone &&
        !isPresent(path_ / ownerLockName)) {
      throw UsageError(fmt::format("'{}' is in the way of the output's partial files; move it", path_.string()));
    }
    if (!lock_.emplace(path_ / ownerLockName, O_RDWR | O_CREAT).tryLock(LOCK_EX)) refuse();
  } while (!lock_->isAtItsPath());
  if (isPresent(path_ / ranksLockName) && !File(path_ / ranksLockName, O_RDWR).tryLock(LOCK_EX)) refuse();
}

WorkFolder::~WorkFolder() {
  std::unique_lock lock(owned.mutex);
  if (owned.folders.erase(this) == 0) return;
  lock.unlock();
  abandon();
}

void WorkFolder::abandonAll() {
  owned.mutex.lock();  // for good
  for (WorkFolder* folder : owned.folders) folder->abandonInUse();
}

// Other threads are still creating files here. Once the folder has another name, only calls under way can add to it.
void WorkFolder::abandonInUse() noexcept {
  try {
    if (holdsCheckpoints()) return abandon();
    const fs::path doomed = path_.parent_path() / newScratch().filename();
    fs::rename(path_, doomed);
    lock_.reset();
    constexpr int attempts = 3;
    std::error_code stillInUse;
    for (int attempt = 0; attempt < attempts && isPresent(doomed); ++attempt) fs::remove_all(doomed, stillInUse);
  } catch (const fs::filesystem_error&) {
    // The next owner tidies up.
  }
}

void WorkFolder::abandon() noexcept {
  try {
    removeLeftovers();
    if (holdsCheckpoints()) return;
    fs::remove(path_ / ranksLockName);
    fs::remove(path_ / ownerLockName);
    lock_.reset();  // NFS keeps a hidden name for a removed file that is open
    fs::remove(path_);
  } catch (const fs::filesystem_error&) {
    // The next owner tidies up.
  }
}

template <class Predicate>
std::vector<fs::path> WorkFolder::entries(Predicate isWanted) const {
  std::vector<fs::path> found;
  for (const fs::path& entry : fs::directory_iterator(path_)) {
    if (isWanted(entry.filename().string())) found.push_back(entry);
  }
  return found;
}

void WorkFolder::removeLeftovers() const {
  for (const fs::path& scratch : entries(isScratch)) fs::remove_all(scratch);
  if (!holdsCheckpoints()) dropCheckpoints();
}

fs::path WorkFolder::recordPath() const { return path_ / workRecordName; }

fs::path WorkFolder::newScratch() const {
  std::random_device random;
  return path_ / fmt::format("{}{:08x}{:08x}", scratchPrefix, random(), random());
}

bool WorkFolder::holdsCheckpoints() const {
  return !isPresent(path_ / droppedMarkName) && !entries(isCheckpoint).empty();
}

// What a crash leaves of them is neither resumed nor in the next run's way.
void WorkFolder::dropCheckpoints() const {
  if (holdsCheckpoints() && isPresent(recordPath())) renameDurably(recordPath(), path_ / droppedMarkName);
  fs::remove(recordPath());
  for (const fs::path& checkpoint : entries(isCheckpoint)) fs::remove_all(checkpoint);
  fs::remove(path_ / permitName);
  fs::remove(path_ / droppedMarkName);
}

void WorkFolder::allowReplacing() const { File(path_ / permitName, O_WRONLY | O_CREAT).sync(); }

bool WorkFolder::mayReplace() const { return isPresent(path_ / permitName); }

}  // namespace penstock::detail
