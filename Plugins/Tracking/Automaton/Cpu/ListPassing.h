#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "Framework/Vectorised.h"

namespace penstock::tracking {

// Loops run in whole blocks, so the arrays that they read or write need this many elements to spare at their end.
inline constexpr std::uint32_t testBlock = 16;

// Lets each vector hold so many elements and that spare. None ever shrinks, so that none is cleared again.
template <class... Vectors>
void makeRoom(std::size_t elements, Vectors&... vectors) {
  (vectors.resize(std::max(vectors.size(), elements + testBlock)), ...);
}

// For each byte, the positions of its set bits.
inline constexpr auto setBitsOf = [] {
  std::array<std::array<std::uint32_t, 8>, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::size_t count = 0;
    for (std::uint32_t bits = byte; bits != 0; bits &= bits - 1) table[byte][count++] = std::countr_zero(bits);
  }
  return table;
}();

// Lists the indices from `begin` up to `end` at which `test` holds, and returns their number. Which ones pass is close
// to random, so nothing here branches on it.
template <class Test>
std::uint32_t listPassing(std::uint32_t begin, std::uint32_t end, const Test& test, std::uint32_t* __restrict list) {
  std::uint32_t count = 0;
  for (std::uint32_t first = begin; first < end; first += testBlock) {
    std::uint32_t passed = 0;
#pragma GCC unroll 2
    for (std::uint32_t offset = 0; offset < testBlock; ++offset) {
      passed |= static_cast<std::uint32_t>(test(std::size_t{first} + offset)) << offset;
    }
    passed &= (1U << std::min(end - first, testBlock)) - 1;
    for (std::uint32_t offset = 0; offset < testBlock; offset += 8) {
      const std::uint8_t byte = passed >> offset;
      std::uint32_t* next = list + count;
#pragma GCC unroll 2
      for (std::size_t slot = 0; slot < 8; ++slot) next[slot] = first + offset + setBitsOf[byte][slot];
      count += std::popcount(byte);
    }
  }
  return count;
}

}  // namespace penstock::tracking
