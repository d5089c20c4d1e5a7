#include "Framework/Files/Paths.h"

#include <fmt/format.h>

#include <boost/algorithm/string/erase.hpp>

#include "Framework/OutputFile.h"

namespace penstock {

namespace fs = std::filesystem;

namespace {

std::string shardMark(unsigned shard, unsigned shards) { return fmt::format(".shard-{}-of-{}", shard, shards); }

}  // namespace

fs::path resolvedPath(const fs::path& path) {
  std::error_code unknown;  // such as a loop of links; whoever opens the file meets the cause
  const fs::path whole = fs::absolute(path, unknown);
  constexpr int mostLinks = 40;
  fs::path next = whole;
  for (int links = 0; links < mostLinks; ++links) {
    const fs::path target = fs::weakly_canonical(next, unknown);
    if (unknown) break;
    if (!target.has_filename()) return target.parent_path();
    // That leaves a link whose target is missing.
    if (!fs::is_symlink(target, unknown)) return target;
    next = target.parent_path() / fs::read_symlink(target);
  }
  return whole;
}

fs::path shardPath(const fs::path& path, unsigned shard, unsigned shards) {
  const std::string mark = shardMark(shard, shards);
  if (shards == 1 || detail::isStream(path) || path.extension() == mark || path.stem().extension() == mark) return path;
  const fs::path named = path.has_filename() ? path : path.parent_path();
  return named.parent_path() / (named.stem().string() + mark + named.extension().string());
}

std::string detail::withoutShardMark(const std::string& name, unsigned shard, unsigned shards) {
  return boost::erase_last_copy(name, shardMark(shard, shards));
}

bool detail::isPresent(const fs::path& path) {
  std::error_code unknown;
  return fs::exists(fs::symlink_status(path, unknown));
}

bool detail::isStream(const fs::path& path) {
  std::error_code unknown;  // then opening fails, with the cause
  // /dev/stdout looks like a plain file when it is redirected to one.
  return path.string().starts_with("/dev/std") || path.string().starts_with("/dev/fd/") || fs::is_other(path, unknown);
}

}  // namespace penstock
