#include "Validation/Compare/Findings.h"

#include <gtest/gtest.h>

#include <cmath>

namespace penstock::compare {
namespace {

PENSTOCK_COLLECTION(Marks, (std::uint8_t, group, ""), (float, height, ""));

using Mark = std::pair<std::uint8_t, float>;

ProductFindings compareMarks(const std::vector<Mark>& reference, const std::vector<Mark>& candidate,
                             const std::vector<std::size_t>& key) {
  const Product product{"module", "marks", &schemaOf<Marks>(), {{{}, {}}, key, 1}, {std::nullopt, std::nullopt}};
  Findings findings({{product}, {}});
  std::array<Buffer<Marks>, 2> buffers;
  const auto viewOf = [](const std::vector<Mark>& marks, Buffer<Marks>& buffer) {
    buffer.resize(marks.size());
    for (std::size_t row = 0; row < marks.size(); ++row) std::tie(buffer.group[row], buffer.height[row]) = marks[row];
    return AnyView{&schemaOf<Marks>(), marks.size(), static_cast<const View<Marks>*>(&buffer)};
  };
  const AnyView left = viewOf(reference, buffers[0]);
  const AnyView right = viewOf(candidate, buffers[1]);
  findings.add(0, {&left, 1}, {&right, 1});
  return findings.byProduct.front();
}

TEST(Findings, FindsExactlyTheLostObjectInOrderOrAmongShuffledRepeatedKeys) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<Mark> all;
    for (unsigned row = 0; row <= seed; ++row) all.emplace_back(random() % 3, static_cast<float>(row));
    const auto lost = static_cast<std::ptrdiff_t>(random() % all.size());
    std::vector<Mark> fewer = all;
    fewer.erase(fewer.begin() + lost);
    for (const std::vector<std::size_t>& key : {std::vector<std::size_t>{}, {0}}) {
      if (!key.empty()) std::ranges::shuffle(fewer, random);
      const ProductFindings missing = compareMarks(all, fewer, key);
      ASSERT_EQ(missing.agreeing(), fewer.size()) << seed;
      ASSERT_EQ(missing.missing, 1U) << seed;
      ASSERT_EQ(missing.differences.at(0).rows.reference, static_cast<std::size_t>(lost)) << seed;
      const ProductFindings extra = compareMarks(fewer, all, key);
      ASSERT_EQ(extra.agreeing(), fewer.size()) << seed;
      ASSERT_EQ(extra.differences.at(0).rows.candidate, static_cast<std::size_t>(lost)) << seed;
    }
  }
}

TEST(Findings, NansAgreeOnlyWithNansAndInfinitiesWithThemselves) {
  const auto differ = [](float left, float right) {
    return compareMarks({{0, left}}, {{0, right}}, {}).differing == 1;
  };
  EXPECT_FALSE(differ(NAN, -NAN));
  EXPECT_FALSE(differ(INFINITY, INFINITY));
  EXPECT_TRUE(differ(INFINITY, -INFINITY));
  EXPECT_TRUE(differ(NAN, INFINITY));
  EXPECT_TRUE(differ(NAN, 0));
}

TEST(Sample, StaysBoundedAndEvenOverALongStream) {
  constexpr std::size_t room = 2000;
  constexpr unsigned pieces = 1000;
  Sample<ValuePair> sample(room);
  for (unsigned piece = 0; piece < pieces; ++piece) {
    sample.offer(1000, [&](std::uint64_t position) { return ValuePair{1.0 * piece, position % 2 == 0 ? 0.0 : 1.0}; });
  }
  ASSERT_LE(sample.kept().size(), room);
  ASSERT_GE(sample.kept().size(), room / 3);
  ValuePair mean{0, 0};
  for (const ValuePair& pair : sample.kept()) {
    mean.reference += pair.reference / static_cast<double>(sample.kept().size());
    mean.candidate += pair.candidate / static_cast<double>(sample.kept().size());
  }
  EXPECT_NEAR(mean.reference, pieces / 2.0, 40);
  EXPECT_NEAR(mean.candidate, 0.5, 0.07);
}

}  // namespace
}  // namespace penstock::compare
