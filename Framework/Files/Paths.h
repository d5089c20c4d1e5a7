#pragma once

#include <filesystem>
#include <string>

namespace penstock::detail {

// False too if that cannot be found out; whoever then uses the path meets the cause.
bool isPresent(const std::filesystem::path& path);
// A pipe or a device.
bool isStream(const std::filesystem::path& path);
// Undoes shardPath.
std::string withoutShardMark(const std::string& name, unsigned shard, unsigned shards);

}  // namespace penstock::detail
