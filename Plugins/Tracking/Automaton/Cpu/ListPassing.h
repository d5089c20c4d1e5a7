#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "Framework/Vectorised.h"

namespace penstock::tracking {

// Loops run in whole blocks, so the arrays that they read or write need this many elements to spare at their end.
inline constexpr std::uint32_t testBlock = 16;

constexpr std::size_t inWholeBlocks(std::size_t count) { return (count + testBlock - 1) / testBlock * testBlock; }
// A bit for each of so many elements, as far as a block goes.
constexpr std::uint32_t lowBits(std::uint32_t count) { return (1U << std::min(count, testBlock)) - 1; }

// Lets each vector hold so many elements and that spare. None ever shrinks, so that none is cleared again.
template <class... Vectors>
void makeRoom(std::size_t elements, Vectors&... vectors) {
  (vectors.resize(std::max(vectors.size(), elements + testBlock)), ...);
}

// For each byte, the positions of its set bits.
alignas(32) inline constexpr auto setBitsOf = [] {
  std::array<std::array<std::uint32_t, 8>, 256> table{};
  for (std::uint32_t byte = 0; byte < table.size(); ++byte) {
    std::size_t count = 0;
    for (std::uint32_t bits = byte; bits != 0; bits &= bits - 1) table[byte][count++] = std::countr_zero(bits);
  }
  return table;
}();

// Appends the indices of a block's set bits to a list of `count`, and returns its new length. Which ones are set is
// close to random, so nothing here branches on it.
inline std::size_t appendSetBits(std::size_t bits, std::uint32_t first, std::uint32_t* list, std::size_t count) {
  using Indices [[gnu::vector_size(sizeof setBitsOf[0])]] = std::uint32_t;
  for (const std::size_t byte : {bits % 256, bits / 256}) {
    Indices indices;
    std::memcpy(&indices, &setBitsOf[byte], sizeof indices);
    indices += first;
    std::memcpy(list + count, &indices, sizeof indices);
    count += std::popcount(byte);
    first += 8;
  }
  return count;
}

// Lists the indices below `end` at which `test` holds, and returns their number.
template <class Test>
std::uint32_t listPassing(std::uint32_t end, const Test& test, std::uint32_t* __restrict list) {
  std::size_t count = 0;
  for (std::uint32_t first = 0; first < end; first += testBlock) {
    std::uint32_t passed = 0;
#pragma GCC unroll 2
    for (std::uint32_t offset = 0; offset < testBlock; ++offset) {
      passed |= static_cast<std::uint32_t>(test(std::size_t{first} + offset)) << offset;
    }
    count = appendSetBits(passed & lowBits(end - first), first, list, count);
  }
  return static_cast<std::uint32_t>(count);
}

}  // namespace penstock::tracking
