#include <bit>
#include <boost/multiprecision/cpp_int.hpp>
#include <random>

#include "Framework/Error.h"
#include "Plugins/Poseidon/Field/Matrix.h"
#include "test/Plugins/Poseidon/KernelResults.h"
#include "test/Support/Environment.h"

namespace penstock::poseidon::test {
namespace {

using Integer = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>, boost::multiprecision::et_off>;

const Integer prime("0x73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001");

Integer integerOf(const Node& node) {
  Integer value;
  for (auto word = node.rbegin(); word != node.rend(); ++word) value = value << 64 | *word;
  return value;
}

Node nodeOf(Integer value) {
  Node node{};
  for (std::uint64_t& word : node) {
    word = static_cast<std::uint64_t>(value & ~std::uint64_t{0});
    value >>= 64;
  }
  return node;
}

// All pairs of edge values, then random ones, many with limbs that make carries run far.
std::vector<std::pair<Integer, Integer>> operandPairs() {
  std::vector<Integer> edges;
  for (const Integer& centre : {Integer(0), Integer(1) << 254, prime / 2, Integer(1) << 256, Integer(1) << 224,
                                Integer(1) << 128, Integer(1) << 64, Integer(1) << 32}) {
    for (int step = -2; step <= 2; ++step) edges.push_back((centre + prime + step) % prime);
  }
  std::vector<std::pair<Integer, Integer>> pairs;
  for (const Integer& a : edges) {
    for (const Integer& b : edges) pairs.emplace_back(a, b);
  }
  std::mt19937 random(8);
  const auto draw = [&](bool extremeLimbs) {
    Integer value;
    for (int limb = 0; limb < 8; ++limb) {
      const auto any = static_cast<std::uint32_t>(random());
      value = value << 32 | (extremeLimbs && random() % 4 != 0 ? any % 3 - 1 : any);
    }
    return (value >> 1) % prime;
  };
  for (int count = 0; count < 4000; ++count) {
    const Integer a = draw(count % 2 == 0);
    pairs.emplace_back(a, draw(count % 4 < 2));
  }
  return pairs;
}

TEST(PoseidonField, TheReferenceAgreesWithMultiprecision) {
  ASSERT_EQ(integerOf(modulus), prime);
  for (const auto& [a, b] : operandPairs()) {
    const Element x(nodeOf(a));
    const Element y(nodeOf(b));
    ASSERT_EQ(x.node(), nodeOf(a));
    ASSERT_EQ(addModulo(nodeOf(a), nodeOf(b)), nodeOf((a + b) % prime));
    ASSERT_EQ((x + y).node(), nodeOf((a + b) % prime));
    ASSERT_EQ((x - y).node(), nodeOf((a + prime - b) % prime));
    ASSERT_EQ((x * y).node(), nodeOf(a * b % prime));
    ASSERT_EQ(dot(Vector(maxWidth, x), Vector(maxWidth, y)).node(), nodeOf(maxWidth * a * b % prime));
    if (a != b) continue;
    ASSERT_EQ(integerOf(x.inverse().node()) * a % prime, a == 0 ? 0 : 1);
  }
}

void expectKernelArithmetic(void (*compute)(std::vector<KernelResults>&)) {
  const auto pairs = operandPairs();
  std::vector<KernelResults> cases;
  for (const auto& [a, b] : pairs) {
    cases.push_back({std::bit_cast<kernel::Number>(nodeOf(a)), std::bit_cast<kernel::Number>(nodeOf(b))});
  }
  compute(cases);
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    const auto& [a, b] = pairs[index];
    const auto isReduced = [](const kernel::Number& result, int limbs, const Integer& exact) {
      const Integer value = integerOf(std::bit_cast<Node>(result));
      return value < prime && (value << 32 * limbs) % prime == exact % prime;
    };
    SCOPED_TRACE(toText(nodeOf(a)) + " and " + toText(nodeOf(b)));
    ASSERT_TRUE(isReduced(cases[index].sum, 0, a + b));
    ASSERT_TRUE(isReduced(cases[index].product, 8, a * b));
    ASSERT_TRUE(isReduced(cases[index].square, 8, a * a));
    ASSERT_TRUE(isReduced(cases[index].longestDot, dotSteps, maxWidth * (a + b) * (a + b)));
    ASSERT_TRUE(isReduced(cases[index].integerDot, integerDotSteps, (b << 32) + 12 * a * (b & 0xffffffffffff)));
  }
}

TEST(PoseidonField, TheKernelsArithmeticAgreesWithMultiprecisionOnTheHost) {
  expectKernelArithmetic([](std::vector<KernelResults>& cases) {
    for (KernelResults& one : cases) one.compute();
  });
}

#if PENSTOCK_WITH_CUDA
TEST(PoseidonField, TheKernelsArithmeticAgreesWithMultiprecisionOnTheGpu) {
  SKIP_WITHOUT_GPU();
  expectKernelArithmetic(computeOnGpu);
}
#endif

TEST(PoseidonField, OnlyIntegersBelowTheModulusAreCanonical) {
  for (int bit = 0; bit < 255; ++bit) {
    EXPECT_TRUE(isCanonical(nodeOf(prime - (Integer(1) << bit))));
    const std::vector<Node> nodes{nodeOf(prime - 1), nodeOf(prime + (Integer(1) << bit) - 1)};
    EXPECT_EQ(firstNonCanonical(nodes), 1U);
  }
}

TEST(PoseidonField, NodesAreReadFromDecimalAndHexadecimalText) {
  for (const auto& [a, b] : operandPairs()) {
    ASSERT_EQ(parseNode(a.str()), nodeOf(a));
    ASSERT_EQ(parseNode(toText(nodeOf(b))), nodeOf(b));
  }
  const std::vector<std::string> faulty{
      "", "0x", "-1", "1 ", "0xg", "1a", prime.str(), toText(modulus), (Integer(1) << 256).str()};
  for (const std::string& text : faulty) EXPECT_THROW(parseNode(text), Error) << text;
}

}  // namespace
}  // namespace penstock::poseidon::test
