#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

namespace penstock {

// Calls `work` for each index below `count`, side by side: on as many threads as the job has, and outside a job
// on every core. If calls throw, it throws one of their errors. The caller may hold a lock that `work` does not take.
void parallelFor(std::size_t count, const std::function<void(std::size_t)>& work);

// The cores that this process may use.
unsigned coreCount();

// For bytes that this core will not read again, such as those for a device: it saves fetching each line that it
// replaces.
void copyPastCaches(std::span<const std::byte> bytes, std::byte* to);

inline constexpr std::size_t hugePageBytes = 2 << 20;

// For a large array that is not yet touched: small pages would take longer to get than to fill. It is only a hint.
void preferHugePages(void* start, std::size_t bytes);

// Untouched memory that starts on a huge page, and is unmapped with its last owner. Null if there is none.
std::shared_ptr<std::byte> mapAtHugePage(std::size_t bytes);

}  // namespace penstock
