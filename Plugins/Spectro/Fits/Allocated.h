#pragma once

// Memory that CFITSIO may allocate or grow, so it comes from malloc.

#include <cstdlib>
#include <memory>

#include "Framework/Setup.h"

namespace penstock::spectro {

struct FreeBytes {
  void operator()(void* bytes) const { std::free(bytes); }
};
template <class T>
using Allocated = std::unique_ptr<T, FreeBytes>;

// Outside a job there is no budget.
inline std::shared_ptr<void> reserveFor(const JobInfo* job, std::size_t bytes, std::string_view purpose) {
  return job != nullptr ? job->reserveMemory(bytes, purpose) : nullptr;
}

}  // namespace penstock::spectro
