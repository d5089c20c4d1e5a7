#include <bit>
#include <limits>
#include <memory>
#include <random>

#include "CUDACore/Arithmetic.h"
#include "CUDACore/Launch.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

template <class Number>
struct Problem {
  Number above;
  Number below;
  Number quotient = 0;
  Number inverse = 0;  // of `below`
  Number root = 0;     // of `above`
};

template <class Number>
__global__ void workOut(Problem<Number>* problems, std::size_t count) {
  if (gpu::firstItem() >= count) return;
  Problem<Number>& problem = problems[gpu::firstItem()];
  problem.quotient = gpu::divide(problem.above, problem.below);
  problem.inverse = gpu::inverseOf(problem.below);
  problem.root = gpu::squareRoot(problem.above);
}

template <class Number>
class Arithmetic : public testing::Test {
 protected:
  using Limits = std::numeric_limits<Number>;
  static constexpr int digits = Limits::digits;
  static constexpr std::uint64_t leadingBit = std::uint64_t{1} << (digits - 1);
  static constexpr int mostExponent = digits == 24 ? 99 : 929;  // of the range that the header states

  // The whole numbers have `digits` bits at most. It gives them signs, and sizes all over the range.
  void addScaled(std::uint64_t above, std::uint64_t below) {
    std::uniform_int_distribution anyExponent(-mostExponent + 1, mostExponent - 1);
    const int aboveExponent = anyExponent(random_);
    int belowExponent = 0;
    do belowExponent = anyExponent(random_);
    while (std::abs(aboveExponent - belowExponent) >= mostExponent);
    const auto scaled = [&](std::uint64_t whole, int exponent) {
      const Number size =
          std::ldexp(static_cast<Number>(whole), exponent + 1 - static_cast<int>(std::bit_width(whole)));
      return random_() % 8 == 0 ? -size : size;
    };
    problems_.push_back({scaled(above, aboveExponent), scaled(below, belowExponent)});
  }

  std::uint64_t anyDigits() { return leadingBit + random_() % leadingBit; }

  static bool areSame(Number one, Number other) {
    return std::isnan(one) ? std::isnan(other) : one == other && std::signbit(one) == std::signbit(other);
  }

  void solve() {
    const std::size_t bytes = problems_.size() * sizeof(Problem<Number>);
    Problem<Number>* device = nullptr;
    gpu::check(cudaMalloc(&device, bytes), "allocating");
    const std::unique_ptr<void, cudaError_t (*)(void*)> owner(device, cudaFree);
    gpu::check(cudaMemcpy(device, problems_.data(), bytes, cudaMemcpyHostToDevice), "copying in");
    gpu::launch(cudaStreamLegacy, {gpu::blocksFor(problems_.size(), 256), 256}, workOut<Number>, device,
                problems_.size());
    gpu::check(cudaMemcpy(problems_.data(), device, bytes, cudaMemcpyDeviceToHost), "copying out");
  }

  void expectTheHostsBits() {
    solve();
    for (const auto& [above, below, quotient, inverse, root] : problems_) {
      ASSERT_TRUE(areSame(quotient, above / below)) << std::hexfloat << above << " / " << below;
      ASSERT_TRUE(areSame(inverse, 1 / below)) << std::hexfloat << "1 / " << below;
      ASSERT_TRUE(areSame(root, std::sqrt(above))) << std::hexfloat << "the root of " << above;
    }
  }

  std::vector<Problem<Number>> problems_;
  std::mt19937_64 random_{21};
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Arithmetic, Precisions);

TYPED_TEST(Arithmetic, RoundsRandomNumbersAsTheHostDoes) {
  SKIP_WITHOUT_GPU();
  for (int problem = 0; problem < 2'000'000; ++problem) this->addScaled(this->anyDigits(), this->anyDigits());
  this->expectTheHostsBits();
}

// Their inverses and roots are nearly halfway between two numbers.
TYPED_TEST(Arithmetic, RoundsTheNeighboursOfPowersOfTwo) {
  SKIP_WITHOUT_GPU();
  const auto neighbour = [&](int steps) { return (steps < 0 ? 2 : 1) * this->leadingBit + steps; };
  for (int above = -200; above < 200; ++above) {
    for (int below = -200; below < 200; ++below) this->addScaled(neighbour(above), neighbour(below));
  }
  this->expectTheHostsBits();
}

// With an odd Q of one digit more, B Q = A 2^n + r makes A / B as near to the tie at Q as it can be.
TYPED_TEST(Arithmetic, RoundsQuotientsThatAreNearlyTies) {
  SKIP_WITHOUT_GPU();
  constexpr int tieDigits = TestFixture::digits + 1;
  while (this->problems_.size() < 500'000) {
    const std::uint64_t below = this->anyDigits() | 1;
    std::uint64_t inverse = below;  // modulo 2^64, by Newton's method
    for (int step = 0; step < 5; ++step) inverse *= 2 - below * inverse;
    for (const int rest : {-1, 1}) {
      const std::uint64_t tie = inverse * rest % (std::uint64_t{1} << tieDigits);
      if (std::bit_width(tie) == tieDigits)
        this->addScaled(static_cast<std::uint64_t>((static_cast<__int128>(below) * tie - rest) >> tieDigits), below);
    }
  }
  this->expectTheHostsBits();
}

using FloatArithmetic = Arithmetic<float>;

TEST_F(FloatArithmetic, TakesTheRootOfAnyValue) {
  SKIP_WITHOUT_GPU();
  for (std::uint64_t bits = 0; bits <= UINT32_MAX; bits += bits < 10'000 ? 1 : 1 + random_() % 4000)
    problems_.push_back({std::bit_cast<float>(static_cast<std::uint32_t>(bits)), 1});
  solve();
  for (const Problem<float>& problem : problems_)
    ASSERT_TRUE(areSame(problem.root, std::sqrt(problem.above))) << std::hexfloat << problem.above;
}

TYPED_TEST(Arithmetic, KeepsZerosInfinitiesAndNaN) {
  SKIP_WITHOUT_GPU();
  using Limits = typename TestFixture::Limits;
  const TypeParam sizes[] = {0, 1, 3, static_cast<TypeParam>(1e-12), Limits::infinity(), Limits::quiet_NaN()};
  for (const TypeParam above : sizes) {
    for (const TypeParam below : sizes)
      this->problems_.insert(this->problems_.end(),
                             {{above, below}, {above, -below}, {-above, below}, {-above, -below}});
  }
  this->expectTheHostsBits();
}

}  // namespace
}  // namespace penstock::test
