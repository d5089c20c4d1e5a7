#include "Framework/Text.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <random>

#include "Framework/ColumnType.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

TEST(Text, NumbersAreReadAsPeopleTypeThem) {
  EXPECT_EQ(parseNumber<double>(" +.5 "), 0.5);
  EXPECT_EQ(parseNumber<double>("5760."), 5760);
  EXPECT_EQ(parseNumber<std::int64_t>("-2.5e3"), -2500);
  EXPECT_EQ(parseNumber<std::uint64_t>("18446744073709551615"), ~0ULL);
  for (const char* wrong : {"", " ", "+", "+-1", "1,5", "1 2", "nan", "inf", "1e999", "0x10"})
    EXPECT_FALSE(parseNumber<double>(wrong)) << wrong;
  for (const char* wrong : {"1.000", "1e-1", "1e19", "9223372036854775808", "9007199254740993e0", "e"})
    EXPECT_FALSE(parseNumber<std::int64_t>(wrong)) << wrong;
  for (const char* wrong : {"-1", "-1e3"}) EXPECT_FALSE(parseNumber<std::uint64_t>(wrong)) << wrong;
}

TEST(Text, EveryPrintedNumberComesBack) {
  std::mt19937_64 random(5);
  for (int trial = 0; trial < 5000; ++trial) {
    const auto integer = static_cast<std::int64_t>(random());
    const auto real = std::bit_cast<double>(integer);
    ASSERT_EQ(parseNumber<std::int64_t>(std::to_string(integer)), integer);
    ASSERT_TRUE(!std::isnormal(real) || parseNumber<double>(fmt::format("{}", real)) == real) << real;
  }
}

TEST(Text, SizesAreReadWithTheirUnits) {
  EXPECT_EQ(parseBytes("512MiB"), 512 << 20);
  EXPECT_EQ(parseBytes("1.5 gb"), 1500000000);
  EXPECT_EQ(parseBytes("2G"), 2ULL << 30);
  EXPECT_EQ(parseBytes("4096B"), 4096);
  for (const char* wrong : {"", "G", "-1G", "0B", "4", "1,5G", "nan", "1e30", "4 gigs"})
    EXPECT_FALSE(parseBytes(wrong)) << wrong;
}

TEST(Text, ACsvCellIsNoFormulaAndNoSecondCell) {
  const std::pair<const char*, const char*> cases[] = {
      {"plain", "plain"}, {"-1.5e3", "-1.5e3"}, {"+5.00%", "+5.00%"},   {"-1+1", "'-1+1"},
      {"=A1", "'=A1"},    {"@x", "'@x"},        {"a;=A1", "\"a;=A1\""}, {"a,\"b\"\n", "\"a,\"\"b\"\"\n\""}};
  for (const auto& [text, cell] : cases) EXPECT_EQ(csvCell(text), cell);
}

template <class... Numbers>
void expectOwnTypes() {
  const auto isFound = []<class Number>(Number) {
    return withNumberType(detail::describeColumn<Number[2]>("", ""),
                          []<class T>(T) { return std::is_same_v<T, Number>; });
  };
  EXPECT_THAT(std::vector{isFound(Numbers{})...}, testing::Each(true));
}

TEST(ColumnType, IsTheOneThatWasDeclared) {
  expectOwnTypes<std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t,
                 std::uint64_t, float, double, long double>();
  EXPECT_THROW(withNumberType({"half", "", NumberKind::Floating, 2, 1, ""}, [](auto) {}), Error);
}

}  // namespace
}  // namespace penstock::test
