#pragma once

#include <cstddef>
#include <functional>

namespace penstock {

// Calls `work` for each index below `count`, side by side: on the job's workers in prepare and produce, and elsewhere
// on every core. If calls throw, it throws one of their errors.
void parallelFor(std::size_t count, const std::function<void(std::size_t)>& work);

// The cores that this process may use.
unsigned coreCount();

}  // namespace penstock
