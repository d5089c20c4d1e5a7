#pragma once

// For a StreamingSource that takes files as they appear in a folder.

#include <chrono>
#include <filesystem>
#include <future>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

namespace penstock {

class FollowedFolder {
 public:
  struct News {
    std::vector<std::filesystem::path> files;  // that are new or have changed, by name, with numbers by value
    std::string endMarker;                     // if one is there; `files` then has them all
  };

  // Make it in prepare, so that no output can be one of its files. The names are patterns, as in FileList.h, in any
  // letter case. Throws Error if there is no such folder.
  FollowedFolder(std::filesystem::path folder, std::string files, std::vector<std::string> endMarkers);
  FollowedFolder(const FollowedFolder&) = delete;
  FollowedFolder& operator=(const FollowedFolder&) = delete;
  ~FollowedFolder();

  // Returns as soon as there is news, or else after a twentieth of a second. The first call gives all files.
  News await();

 private:
  using Clock = std::chrono::steady_clock;
  using Stamp = std::tuple<std::uint64_t, std::int64_t, std::int64_t, std::int64_t>;

  struct Listing {
    std::map<std::string, Stamp> files;
    std::string marker;
    Clock::duration took{};
  };

  static std::optional<Stamp> stampOf(const std::filesystem::path& path);  // of a plain file
  bool isEndMarker(const std::string& name) const;
  bool isWanted(const std::string& name) const;
  std::vector<std::string> awaitNotices();
  Listing list() const;
  void adopt(Listing listing, std::vector<std::string>& changed);

  std::filesystem::path folder_;
  std::string files_;
  std::vector<std::string> endMarkers_;
  int notices_;
  std::map<std::string, Stamp> listed_;
  Clock::time_point nextListing_;
  bool mustList_ = true;
  std::string foundMarker_;
  std::future<Listing> routineListing_;  // last, so that it ends first
};

}  // namespace penstock
