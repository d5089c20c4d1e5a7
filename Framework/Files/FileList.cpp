#include "Framework/FileList.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "Framework/Error.h"

namespace penstock {
namespace {

namespace fs = std::filesystem;

bool hasWildcard(const fs::path& path) { return path.native().find_first_of("*?[") != std::string::npos; }

bool isPresent(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(fs::symlink_status(path, unknown));
}

void addMatches(const fs::path& folder, const fs::path& pattern, Paths& matches) {
  if (isPresent(folder / pattern)) return matches.push_back(folder / pattern);
  const fs::path listed = folder.empty() ? "." : folder;
  std::error_code failure;
  if (!hasWildcard(pattern) || !fs::is_directory(listed, failure)) return;
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(listed, failure)) {
    const std::string name = entry.path().filename();
    if (fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0) names.push_back(name);
  }
  if (failure) throw Error(fmt::format("cannot list '{}': {}", listed.string(), failure.message()));
  std::ranges::sort(names,
                    [](const auto& left, const auto& right) { return strverscmp(left.c_str(), right.c_str()) < 0; });
  for (const std::string& name : names) matches.push_back(folder / name);
}

// Part by part, since the folder of a job file may have such characters in its own name.
Paths matchesOf(const fs::path& entry) {
  if (!hasWildcard(entry)) return {entry};
  Paths matches{""};
  for (const fs::path& part : entry) {
    Paths deeper;
    for (const fs::path& folder : matches) addMatches(folder, part, deeper);
    matches = std::move(deeper);
  }
  if (matches.empty())
    throw Error(fmt::format("nothing matches '{}'; check the pattern and its folder", entry.string()));
  return matches;
}

}  // namespace

Paths matchFilesWithRepeats(const Paths& entries) {
  if (entries.empty()) throw Error("the list of files is empty; give a path, a list of paths or a pattern");
  Paths files;
  for (const fs::path& entry : entries) std::ranges::move(matchesOf(entry), std::back_inserter(files));
  return files;
}

Paths matchFiles(const Paths& entries) {
  Paths files = matchFilesWithRepeats(entries);
  std::map<fs::path, const fs::path*> firstNames;
  for (const fs::path& file : files) {
    std::error_code unreadable;  // for its reader to report
    const fs::path real = fs::canonical(file, unreadable);
    if (unreadable) continue;
    if (const auto [first, isNew] = firstNames.emplace(real, &file); !isNew) {
      throw Error(fmt::format("'{}' is in the list of files twice{}; name it once, and let no two patterns match it",
                              first->second->string(),
                              *first->second == file ? "" : fmt::format(", also as '{}'", file.string())));
    }
  }
  return files;
}

EventsOfFiles::Place EventsOfFiles::find(std::uint64_t number) const {
  const auto first = std::ranges::upper_bound(firstEvents_, number) - 1;
  return {static_cast<std::size_t>(first - firstEvents_.begin()), number - *first};
}

}  // namespace penstock
