#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>

namespace penstock::detail {

// What the machine and this process's cgroups allow. The other tasks of the machine come under the same limits.
struct HostLimits {
  unsigned cores = std::numeric_limits<unsigned>::max();  // a quota of time, rounded up; the CPU set is another matter
  std::uint64_t memoryBytes = std::numeric_limits<std::uint64_t>::max();
};

// The tightest on the way to each cgroup, of version 1 or 2. `root` holds proc/ and the mount points.
HostLimits readHostLimits(const std::filesystem::path& root);
// Read once.
const HostLimits& hostLimits();

}  // namespace penstock::detail
