#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

namespace penstock::detail {

// The files that a job reads: which they are, what they hold, and whether they have changed. Any thread may call it.
class InputWatch {
 public:
  // These ignore anything but a plain file. Watch a file before reading it.
  void watch(const std::filesystem::path& path);
  // For one that has been read whole, such as the job file, and so may be edited meanwhile.
  void protect(const std::filesystem::path& path);

  // Under any name or link.
  bool isWatched(const std::filesystem::path& path) const;
  bool isProtected(const std::filesystem::path& path) const;
  // Before an output replaces it.
  void forget(const std::filesystem::path& path);

  // fingerprintOf, read once.
  std::string fingerprint(const std::filesystem::path& path);
  // Says which has changed, if one has. One that was removed has not: what is open still holds the same.
  std::optional<std::string> findChange() const;

 private:
  using FileId = std::pair<dev_t, ino_t>;
  struct Watched {
    struct stat status;
    std::string fingerprint{};
  };

  mutable std::mutex mutex_;
  std::map<std::filesystem::path, Watched> watched_;
  std::set<FileId> watchedIds_;
  std::set<FileId> protectedIds_;
};

}  // namespace penstock::detail
