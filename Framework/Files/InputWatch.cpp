#include "Framework/Files/InputWatch.h"

#include <fmt/format.h>

#include <tuple>

#include "Framework/Digest.h"

namespace penstock::detail {
namespace {

std::optional<struct stat> statusOfPlainFile(const std::filesystem::path& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? std::optional(status) : std::nullopt;
}

auto idOf(const struct stat& status) { return std::pair(status.st_dev, status.st_ino); }

// A program can set the time of the last write back, but not that of the last change, which a new link or mode moves
// too.
bool hasOtherContents(const struct stat& before, const struct stat& now) {
  const auto written = [](const struct stat& file) {
    return std::tuple(file.st_ino, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
  };
  const auto changed = [](const struct stat& file) { return std::pair(file.st_ctim.tv_sec, file.st_ctim.tv_nsec); };
  const auto attributes = [](const struct stat& file) {
    return std::tuple(file.st_nlink, file.st_mode, file.st_uid, file.st_gid);
  };
  return written(before) != written(now) || (changed(before) != changed(now) && attributes(before) == attributes(now));
}

}  // namespace

void InputWatch::watch(const std::filesystem::path& path) {
  const auto status = statusOfPlainFile(path);
  const std::scoped_lock lock(mutex_);
  if (status && watched_.emplace(std::filesystem::absolute(path), Watched{*status}).second) {
    watchedIds_.insert(idOf(*status));
  }
}

void InputWatch::protect(const std::filesystem::path& path) {
  const std::scoped_lock lock(mutex_);
  if (const auto status = statusOfPlainFile(path)) protectedIds_.insert(idOf(*status));
}

bool InputWatch::isWatched(const std::filesystem::path& path) const {
  const auto status = statusOfPlainFile(path);
  const std::scoped_lock lock(mutex_);
  return status && watchedIds_.contains(idOf(*status));
}

bool InputWatch::isProtected(const std::filesystem::path& path) const {
  const auto status = statusOfPlainFile(path);
  const std::scoped_lock lock(mutex_);
  return status && protectedIds_.contains(idOf(*status));
}

void InputWatch::forget(const std::filesystem::path& path) {
  const auto status = statusOfPlainFile(path);
  const std::scoped_lock lock(mutex_);
  if (!status || watchedIds_.erase(idOf(*status)) == 0) return;
  std::erase_if(watched_, [&](const auto& entry) { return idOf(entry.second.status) == idOf(*status); });
}

std::string InputWatch::fingerprint(const std::filesystem::path& path) {
  watch(path);
  const std::filesystem::path key = std::filesystem::absolute(path);
  std::unique_lock lock(mutex_);
  if (watched_.contains(key) && !watched_.at(key).fingerprint.empty()) return watched_.at(key).fingerprint;
  lock.unlock();
  std::string text = fingerprintOf(path);
  lock.lock();
  if (watched_.contains(key)) watched_.at(key).fingerprint = text;
  return text;
}

std::optional<std::string> InputWatch::findChange() const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, watched] : watched_) {
    const auto now = statusOfPlainFile(path);
    if (!now || !hasOtherContents(watched.status, *now)) continue;
    return fmt::format("the input '{}' was {} while the job read it; run it again once that file is complete",
                       path.string(), now->st_size < watched.status.st_size ? "cut short" : "changed");
  }
  return std::nullopt;
}

}  // namespace penstock::detail
