#include "Framework/Support/HostLimits.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <map>
#include <optional>
#include <sstream>
#include <vector>

#include "Framework/Support/Text.h"

namespace penstock::detail {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> wordsIn(std::istream&& text) { return {std::istream_iterator<std::string>(text), {}}; }

// Nothing for "max", "-1" or a missing word.
std::optional<std::uint64_t> limitAt(const std::vector<std::string>& words, std::size_t index) {
  const std::optional<std::uint64_t> number = index < words.size() ? parseWholeNumber(words[index]) : std::nullopt;
  return number > 0U ? number : std::nullopt;
}

std::optional<std::uint64_t> limitAfter(const std::string& key, const fs::path& file) {
  const std::vector<std::string> words = wordsIn(std::ifstream(file));
  return limitAt(words, static_cast<std::size_t>(std::ranges::find(words, key) - words.begin()) + 1);
}

void tighten(HostLimits& limits, const fs::path& cgroup) {
  const auto limitIn = [&](const char* name, std::size_t index = 0) {
    return limitAt(wordsIn(std::ifstream(cgroup / name)), index);
  };
  for (const auto& [quota, period] : {std::pair(limitIn("cpu.max"), limitIn("cpu.max", 1)),
                                      std::pair(limitIn("cpu.cfs_quota_us"), limitIn("cpu.cfs_period_us"))}) {
    if (!quota || !period) continue;
    limits.cores = static_cast<unsigned>(std::min<std::uint64_t>(limits.cores, (*quota - 1) / *period + 1));
  }
  // The last also knows the ancestors that a container hides.
  for (const auto& bytes : {limitIn("memory.max"), limitIn("memory.high"), limitIn("memory.limit_in_bytes"),
                            limitAfter("hierarchical_memory_limit", cgroup / "memory.stat")}) {
    limits.memoryBytes = std::min(limits.memoryBytes, bytes.value_or(limits.memoryBytes));
  }
}

// mountinfo writes a space as \040.
fs::path mountedPath(std::string text) {
  constexpr std::size_t digits = 3;
  for (std::size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 1)) {
    text.replace(at, digits + 1, 1, static_cast<char>(std::strtol(text.substr(at + 1, digits).c_str(), nullptr, 8)));
  }
  return text;
}

bool listsName(const std::string& list, const std::string& name) {
  return (',' + list + ',').find(',' + name + ',') != std::string::npos;
}

// By controller; version 2 has one cgroup for all, under "".
std::map<std::string, fs::path> ownCgroups(const fs::path& root) {
  std::map<std::string, fs::path> cgroups;
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, path);) {
    for (const char* controller : {"", "cpu", "memory"}) {
      if (listsName(controllers, controller)) cgroups[controller] = path;
    }
  }
  return cgroups;
}

// A container's mount shows only the cgroups from `top` down.
void tightenDownTo(HostLimits& limits, const fs::path& cgroup, const fs::path& top, fs::path mountPoint) {
  const fs::path below = cgroup.lexically_relative(top);
  if (below.empty() || *below.begin() == "..") return;
  tighten(limits, mountPoint);
  for (const fs::path& name : below) tighten(limits, mountPoint /= name);
}

}  // namespace

HostLimits readHostLimits(const fs::path& root) {
  HostLimits limits;
  if (const auto kibibytes = limitAfter("MemTotal:", root / "proc/meminfo")) limits.memoryBytes = *kibibytes * 1024;
  const std::map<std::string, fs::path> cgroups = ownCgroups(root);
  std::ifstream mounts(root / "proc/self/mountinfo");
  // ID PARENT DEVICE TOP MOUNT_POINT OPTIONS... - TYPE SOURCE CONTROLLERS
  for (std::string line; std::getline(mounts, line);) {
    const std::vector<std::string> words = wordsIn(std::istringstream(line));
    const auto dash = std::ranges::find(words, "-");
    if (dash - words.begin() < 5 || words.end() - dash < 3) continue;
    for (const auto& [controller, cgroup] : cgroups) {
      if (controller.empty() ? dash[1] == "cgroup2" : dash[1] == "cgroup" && listsName(words.back(), controller))
        tightenDownTo(limits, cgroup, mountedPath(words[3]), root / mountedPath(words[4]).relative_path());
    }
  }
  return limits;
}

const HostLimits& hostLimits() {
  static const HostLimits limits = readHostLimits("/");
  return limits;
}

}  // namespace penstock::detail
