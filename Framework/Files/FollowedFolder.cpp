#include "Framework/FollowedFolder.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "Framework/Error.h"
#include "Framework/Files/OutputPolicy.h"

namespace penstock {
namespace {

// The kernel gives no notice of what other machines write.
constexpr std::chrono::seconds betweenListings{1};
constexpr int mostMillisecondsForNotice = 50;

bool matchesInAnyCase(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD | FNM_CASEFOLD) == 0;
}

}  // namespace

FollowedFolder::FollowedFolder(std::filesystem::path folder, std::string files, std::vector<std::string> endMarkers)
    : folder_(std::move(folder)), files_(std::move(files)), endMarkers_(std::move(endMarkers)) {
  if (std::error_code unknown; !std::filesystem::is_directory(folder_, unknown)) {
    throw Error(
        fmt::format("there is no folder '{}' to follow; make it first, and keep any pattern to the files' names",
                    folder_.string()));
  }
  detail::currentWriter()->policy->isFollowed = [own = resolvedPath(folder_),
                                                 pattern = files_](const std::filesystem::path& path) {
    return resolvedPath(path).parent_path() == own && matchesInAnyCase(pattern, path.filename());
  };
  notices_ = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
  inotify_add_watch(notices_, folder_.c_str(), IN_CREATE | IN_MODIFY | IN_CLOSE_WRITE | IN_MOVED_TO);
}

FollowedFolder::~FollowedFolder() { close(notices_); }

bool FollowedFolder::isEndMarker(const std::string& name) const {
  return std::ranges::any_of(endMarkers_, [&](const std::string& marker) { return matchesInAnyCase(marker, name); });
}

bool FollowedFolder::isWanted(const std::string& name) const {
  return matchesInAnyCase(files_, name) && !isEndMarker(name);
}

std::vector<std::string> FollowedFolder::awaitNotices() {
  pollfd wanted{notices_, POLLIN, 0};
  poll(&wanted, 1, mustList_ ? 0 : mostMillisecondsForNotice);
  std::vector<std::string> names;
  alignas(inotify_event) std::array<char, 1 << 16> bytes;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t count = read(notices_, bytes.data(), bytes.size());
  for (ssize_t next = 0; next < count;) {
    const auto* notice = reinterpret_cast<const inotify_event*>(bytes.data() + next);
    const std::string name = notice->len > 0 ? bytes.data() + next + sizeof *notice : "";
    if ((notice->mask & IN_Q_OVERFLOW) != 0 || isEndMarker(name)) mustList_ = true;
    if (isWanted(name) && !name.empty()) names.push_back(name);
    next += static_cast<ssize_t>(sizeof *notice + notice->len);
  }
  // The next listing would otherwise report them all again, while new events wait.
  for (const std::string& name : names) {
    if (const std::optional<Stamp> stamp = stampOf(folder_ / name)) listed_[name] = *stamp;
  }
  return names;
}

std::optional<FollowedFolder::Stamp> FollowedFolder::stampOf(const std::filesystem::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return Stamp{status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

FollowedFolder::Listing FollowedFolder::list() const {
  const Clock::time_point start = Clock::now();
  Listing listing;
  std::error_code failure;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder_, failure)) {
    const std::string name = path.filename();
    if (isEndMarker(name)) listing.marker = name;
    if (const std::optional<Stamp> stamp = isWanted(name) ? stampOf(path) : std::nullopt) listing.files[name] = *stamp;
  }
  if (failure) throw Error(fmt::format("cannot list '{}': {}", folder_.string(), failure.message()));
  listing.took = Clock::now() - start;
  return listing;
}

void FollowedFolder::adopt(Listing listing, std::vector<std::string>& changed) {
  for (const auto& [name, stamp] : listing.files) {
    if (const auto former = listed_.find(name); former == listed_.end() || former->second != stamp)
      changed.push_back(name);
  }
  listed_ = std::move(listing.files);
  if (!listing.marker.empty()) foundMarker_ = listing.marker;
  // A full folder is listed less often.
  constexpr int timeForEachListed = 500;
  nextListing_ = Clock::now() +
                 std::clamp<Clock::duration>(timeForEachListed * listing.took, betweenListings, 30 * betweenListings);
}

FollowedFolder::News FollowedFolder::await() {
  std::vector<std::string> names = awaitNotices();
  // A routine listing runs beside this thread, or events would wait for it.
  if (mustList_) {
    routineListing_ = {};
    mustList_ = false;
    adopt(list(), names);
  } else if (!routineListing_.valid()) {
    if (Clock::now() >= nextListing_) routineListing_ = std::async(std::launch::async, [this] { return list(); });
  } else if (routineListing_.wait_for(Clock::duration::zero()) == std::future_status::ready) {
    adopt(routineListing_.get(), names);
  }
  News news{{}, foundMarker_};
  if (!news.endMarker.empty()) {
    adopt(list(), names);  // the last may have passed over a file that came just before the marker
    for (const auto& file : listed_) names.push_back(file.first);
  }
  std::ranges::sort(names,
                    [](const auto& left, const auto& right) { return strverscmp(left.c_str(), right.c_str()) < 0; });
  names.erase(std::unique(names.begin(), names.end()), names.end());
  for (const std::string& name : names) news.files.push_back(folder_ / name);
  return news;
}

}  // namespace penstock
