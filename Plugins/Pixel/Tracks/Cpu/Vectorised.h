#pragma once

#include <bit>
#include <cstdint>

// Compiles a function for each width of vector and picks one on loading. None fuses operations, so all give the same
// bits. That choice would run before ThreadSanitizer has started.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define PENSTOCK_TRACKING_VECTORISED [[gnu::flatten, gnu::target_clones("default", "avx2", "arch=x86-64-v4")]]
#else
#define PENSTOCK_TRACKING_VECTORISED [[gnu::flatten]]
#endif

namespace penstock::pixel::tracking {

// Arrays that forEachPassing tests need this many elements to spare at their end.
inline constexpr std::size_t testBlock = 16;

// Calls `visit(index)` where `test(index)` holds, from `begin` up to `end`. Whole blocks are tested, without branches.
template <class Test, class Visit>
void forEachPassing(std::size_t begin, std::size_t end, const Test& test, const Visit& visit) {
  for (std::size_t first = begin; first < end; first += testBlock) {
    std::uint32_t passed = 0;
#pragma GCC unroll 2
    for (std::uint32_t offset = 0; offset < testBlock; ++offset) {
      passed |= static_cast<std::uint32_t>(test(first + offset)) << offset;
    }
    if (end - first < testBlock) passed &= (1U << (end - first)) - 1;
    for (; passed != 0; passed &= passed - 1) visit(first + std::countr_zero(passed));
  }
}

}  // namespace penstock::pixel::tracking
