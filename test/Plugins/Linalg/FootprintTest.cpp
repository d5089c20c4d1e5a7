#include "Plugins/Linalg/Interface/Footprint.h"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace penstock::linalg {
namespace {

TEST(Footprints, ShareMemoryExactlyWhenTheyHaveAByteInCommon) {
  constexpr std::size_t size = 2048;
  const std::array<char, size> memory{};
  std::mt19937 random(1);
  const auto below = [&](unsigned end) { return static_cast<std::int64_t>(random() % end); };
  const auto draw = [&](std::bitset<size>& taken) {
    const std::int64_t start = below(200);
    Footprint array{&memory[start], std::int64_t{1} << below(4), {}};
    for (Footprint::Axis& axis : array.axes) axis = {below(20), below(5)};
    const auto& [x, y, z] = array.axes;
    for (std::int64_t index = 0; index < x.length * y.length * z.length; ++index) {
      const std::int64_t word =
          index % x.length * x.stride + index / x.length % y.length * y.stride + index / x.length / y.length * z.stride;
      for (int byte = 0; byte < array.wordBytes; ++byte) taken.set(start + word * array.wordBytes + byte);
    }
    return array;
  };
  for (int trial = 0; trial < 20000; ++trial) {
    std::bitset<size> ofOne;
    std::bitset<size> ofOther;
    const Footprint one = draw(ofOne);
    const Footprint other = draw(ofOther);
    ASSERT_EQ(shareMemory(one, other), (ofOne & ofOther).any()) << trial;
  }
}

}  // namespace
}  // namespace penstock::linalg
