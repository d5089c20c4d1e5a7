#include "Framework/Encoding.h"

#include <array>
#include <optional>
#include <random>

#include "test/Support/Environment.h"

namespace penstock {
namespace {

struct PlainCounts {
  enum class Kind : std::uint8_t { Few, Many } kind;
  std::array<double, 100> sums;
  std::optional<int> limit;
  bool operator==(const PlainCounts&) const = default;
};

struct NamedCounts {
  std::string name;
  std::vector<PlainCounts> counts;
  std::map<std::string, std::vector<int>> byName;
  std::vector<bool> flags;
  bool operator==(const NamedCounts&) const = default;
};

struct HidesAPointer {
  int first;
  struct {
    double values[3];
    const char* name;
  } inner;
};
static_assert(detail::holdsPointer<HidesAPointer>() && detail::holdsPointer<std::string_view>() &&
              detail::holdsPointer<std::array<std::span<int>, 2>>() && !detail::holdsPointer<PlainCounts>());

const NamedCounts sampleCounts{
    "hits", {{PlainCounts::Kind::Many, {1.5, -2}, 7}}, {{"a", {1, 2}}, {"", {}}}, {true, false}};

}  // namespace

PENSTOCK_MEMBERS(NamedCounts, it.name, it.counts, it.byName, it.flags);

TEST(Encoding, GivesBackWhatWasEncoded) { EXPECT_TRUE(decode<NamedCounts>(encode(sampleCounts)) == sampleCounts); }

TEST(Encoding, RefusesBytesThatAreCutLongerOrGiveAHugeSize) {
  const std::string bytes = encode(sampleCounts);
  for (std::size_t size = 0; size < bytes.size(); ++size)
    EXPECT_THROW(decode<NamedCounts>(bytes.substr(0, size)), Error);
  EXPECT_THROW(decode<NamedCounts>(bytes + 'x'), Error);
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 100; ++trial) {
    EXPECT_THROW(decode<NamedCounts>(encode(random() | 1U << 20) + bytes.substr(8)), Error);
  }
}

}  // namespace penstock
