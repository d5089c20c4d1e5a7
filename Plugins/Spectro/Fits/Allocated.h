#pragma once

// Memory that CFITSIO may allocate or grow, so it comes from malloc.

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <memory>

namespace penstock::spectro {

struct FreeBytes {
  void operator()(void* bytes) const { std::free(bytes); }
};
template <class T>
using Allocated = std::unique_ptr<T, FreeBytes>;

// Touching a frame's worth of small pages for the first time takes longer than filling them. It is only a hint.
inline void preferHugePages(void* start, std::size_t bytes) {
  constexpr std::size_t hugePage = 2 << 20;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(start) % hugePage;
  if (bytes >= skipped + hugePage)
    madvise(static_cast<char*>(start) + skipped, (bytes - skipped) / hugePage * hugePage, MADV_HUGEPAGE);
}

}  // namespace penstock::spectro
