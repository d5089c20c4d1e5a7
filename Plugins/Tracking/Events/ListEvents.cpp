#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "Plugins/Tracking/Events/EventFiles.h"

namespace penstock::tracking {
namespace {

namespace fs = std::filesystem;

struct TableName {
  std::string event;
  fs::path EventFiles::*kind;
};

std::string lowerName(const fs::path& path) {
  std::string name = path.filename();
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return name;
}

std::optional<TableName> parseName(const fs::path& path) {
  std::string name = lowerName(path);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  const std::pair<std::string_view, fs::path EventFiles::*> kinds[] = {
      {"hits.csv", &EventFiles::hits}, {"truth.csv", &EventFiles::truth}, {"particles.csv", &EventFiles::particles}};
  for (const auto& [ending, kind] : kinds) {
    if (name.ends_with(ending) && !name.starts_with('.'))
      return TableName{name.substr(0, name.size() - ending.size()), kind};
  }
  return std::nullopt;
}

std::optional<std::uint64_t> lastNumberIn(const std::string& name) {
  const std::size_t end = name.find_last_of("0123456789") + 1;
  if (end == 0) return std::nullopt;
  const std::size_t begin = name.find_last_not_of("0123456789", end - 1) + 1;
  std::uint64_t number = 0;
  if (std::from_chars(name.data() + begin, name.data() + end, number).ec != std::errc()) return std::nullopt;
  return number;
}

std::map<std::string, EventFiles> tablesIn(const fs::path& folder, Paths& misnamed) {
  std::map<std::string, EventFiles> events;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
    const std::optional<TableName> name = parseName(entry.path());
    if (!name) {
      const std::string other = lowerName(entry.path());
      if (!other.starts_with('.') && other.find("hits") != std::string::npos) misnamed.push_back(entry.path());
      continue;
    }
    fs::path& slot = events[name->event].*name->kind;
    if (!slot.empty()) {
      throw Error(
          fmt::format("{} and {} are the same table of one event; remove one", slot.string(), entry.path().string()));
    }
    slot = entry.path();
  }
  if (failure)
    throw Error(fmt::format("cannot list {}: {}; give a folder of events", folder.string(), failure.message()));
  return events;
}

using Tables = std::map<std::string, EventFiles>;

// Many files may be of one folder, which is then listed once.
Tables tablesOf(const fs::path& path, bool withTruth, std::map<fs::path, Tables>& folders, Paths& misnamed) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return tablesIn(path, misnamed);
  const std::optional<TableName> name = parseName(path);
  const std::string event = name ? name->event : path.stem().string();
  Tables named;
  if (name && withTruth) {
    const auto [folder, isNew] = folders.try_emplace(fs::absolute(path).parent_path());
    if (Paths notAskedFor; isNew) folder->second = tablesIn(folder->first, notAskedFor);
    named[event] = folder->second[event];
  }
  named[event].hits = path;
  return named;
}

void requireWhole(const EventFiles& files, bool withTruth) {
  const auto refuse = [](const fs::path& present, std::string_view missing) {
    throw Error(fmt::format("{} has no NAME-{}.csv beside it; add that table, or move the event's files away",
                            present.string(), missing));
  };
  if (files.hits.empty() && !files.truth.empty()) refuse(files.truth, "hits");
  if (!withTruth || files.truth.empty() == files.particles.empty()) return;
  if (files.truth.empty()) refuse(files.particles, "truth");
  refuse(files.truth, "particles");
}

}  // namespace

std::vector<EventFiles> listEvents(const Paths& entries, bool withTruth, Paths* passedOver) {
  Paths others;
  std::map<fs::path, Tables> folders;
  std::vector<EventFiles> events;
  for (const fs::path& path : matchFiles(entries)) {
    for (const auto& [name, files] : tablesOf(path, withTruth, folders, others)) {
      requireWhole(files, withTruth);
      if (files.hits.empty() || (withTruth && files.truth.empty())) {
        others.push_back(files.hits.empty() ? files.particles : files.hits);
        continue;
      }
      const std::uint64_t id = lastNumberIn(name).value_or(events.size());
      events.push_back({id, files.hits, withTruth ? files.truth : "", withTruth ? files.particles : ""});
    }
  }
  if (events.empty()) {
    throw Error(fmt::format("{} has no event{}, plain or .gz", entries.front().string(),
                            withTruth ? " with truth; each needs NAME-hits.csv, NAME-truth.csv and NAME-particles.csv"
                                      : "; each needs a file NAME-hits.csv"));
  }
  std::ranges::stable_sort(events, {}, &EventFiles::id);
  if (const auto twin = std::ranges::adjacent_find(events, {}, &EventFiles::id); twin != events.end()) {
    throw Error(fmt::format("{} and {} are both event {}; end each name in a number of its own", twin[0].hits.string(),
                            twin[1].hits.string(), twin->id));
  }
  std::ranges::sort(others);
  if (passedOver != nullptr) *passedOver = std::move(others);
  return events;
}

}  // namespace penstock::tracking
