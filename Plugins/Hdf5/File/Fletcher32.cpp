// The checksum is the sum of the big-endian 16-bit words, and the sum of those running sums, both modulo 65535.

#include "Plugins/Hdf5/File/Fletcher32.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace penstock::hdf5 {
namespace {

static_assert(std::endian::native == std::endian::little);

// Only a sum of zeros is written as 0; any other multiple is 65535.
std::uint64_t reduced(std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 0xFFFF + 1; }

}  // namespace

std::uint32_t fletcher32(std::string_view bytes) {
  using WordPairs [[gnu::vector_size(16)]] = std::uint32_t;
  constexpr std::size_t wordsPerStep = sizeof(WordPairs) / 2;
  constexpr std::size_t mostSteps = 360;  // before a lane could overflow
  std::uint64_t sum = 0;
  std::uint64_t sumOfSums = 0;
  while (const std::size_t steps = std::min(bytes.size() / sizeof(WordPairs), mostSteps)) {
    WordPairs evens{}, odds{}, sumsOfEvens{}, sumsOfOdds{};  // NOLINT(readability-isolate-declaration)
    for (std::size_t step = 0; step < steps; ++step) {
      WordPairs pairs;
      std::memcpy(&pairs, bytes.data() + step * sizeof pairs, sizeof pairs);
      sumsOfEvens += evens += pairs & 0xFFFF;
      sumsOfOdds += odds += pairs >> 16;
    }
    sumOfSums += sum * steps * wordsPerStep;
    for (std::size_t word = 0; word < wordsPerStep; ++word) {
      const std::uint64_t ofLane = (word % 2 == 0 ? evens : odds)[word / 2];
      sumOfSums += wordsPerStep * (word % 2 == 0 ? sumsOfEvens : sumsOfOdds)[word / 2] - word * ofLane;
      sum += ofLane;
    }
    sum = reduced(sum);
    sumOfSums = reduced(sumOfSums);
    bytes.remove_prefix(steps * sizeof(WordPairs));
  }
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    std::uint16_t word = 0;
    bytes.copy(reinterpret_cast<char*>(&word), sizeof word, at);
    sumOfSums += sum += word;
  }
  // The words were read with their bytes swapped. Modulo 65535 that is a factor of 256, which is its own inverse.
  return static_cast<std::uint32_t>(reduced(256 * sumOfSums) << 16 | reduced(256 * sum));
}

}  // namespace penstock::hdf5
