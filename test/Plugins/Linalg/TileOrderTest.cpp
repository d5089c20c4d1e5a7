// A case with no rounding errors, so that any tile which is read too early or too late shows.

#include <atomic>
#include <future>
#include <random>

#include "Framework/Error.h"
#include "Framework/Parallel.h"
#include "test/Plugins/Linalg/Matrices.h"

namespace penstock::linalg {
namespace {

// Calls visit(row, column) in the order of memory, on all threads.
template <class Visit>
void forLowerTriangle(const MatrixView& matrix, Visit visit) {
  parallelFor(matrix.rows, [&](std::int64_t line) {
    for (std::int64_t word = matrix.byColumn() ? line : 0; word < (matrix.byColumn() ? matrix.rows : line + 1);
         ++word) {
      matrix.byColumn() ? visit(word, line) : visit(line, word);
    }
  });
}

template <class Real>
void checkExactCase(const Resources& resources, std::int64_t n, Order order, bool writesOpposite) {
  std::vector<Real> signs(n);
  for (std::int64_t row = 0; row < n; ++row) signs[row] = signOf(row, 0);
  const auto countWrong = [&](const MatrixView& matrix, auto size) {
    std::atomic<std::int64_t> wrong = 0;
    forLowerTriangle(matrix, [&](std::int64_t row, std::int64_t column) {
      if (matrix.at<Real>(row, column) != signs[row] * signs[column] * size(row)) ++wrong;
    });
    return wrong.load();
  };
  const Array array = Array::zeros(n, n, order, precisionOf<Real>);
  const MatrixView& a = array.view;
  forLowerTriangle(a,
                   [&](auto row, auto column) { a.at<Real>(row, column) = signs[row] * signs[column] * (column + 1); });
  const auto solver = makeDenseSolver(resources);
  ASSERT_EQ(solver->potrf(a, a, nullptr), 0);
  EXPECT_EQ(countWrong(a, [](auto) { return 1; }), 0);

  // The factor times s (column + 1) is s (row + 1) (column + 1).
  const Array b = makeArray(n, std::min<std::int64_t>(n / 2, 40), Order::ByRow, a.precision,
                            [&](auto row, auto column) { return signs[row] * (row + 1) * (column + 1); });
  solver->trsm(1, a, Triangle::Lower, b.view, b.view, nullptr);
  for (std::int64_t word = 0; word < n * b.view.columns; ++word) {
    ASSERT_EQ(b.view.as<Real>()[word], signs[word / b.view.columns] * (word % b.view.columns + 1)) << word;
  }

  const MatrixView product = writesOpposite ? a.transposed() : a;
  solver->lauum(a, product, nullptr);
  EXPECT_EQ(countWrong(product, [n](auto row) { return n - row; }), 0);
}

TEST(TileOrder, HoldsUnderSeededDelays) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    const auto state = emulateWithDelays(seed, seed % 2 == 0 ? 100 : 400);
    const std::size_t tile = 7 + random() % 4;
    const std::size_t slots = 8 + random() % (seed % 4 == 0 ? 100 : 20);
    const Resources resources{{"emulated", std::vector<int>(1 + seed % 3, 0), slots * tile * tile * 8},
                              static_cast<std::int64_t>(tile)};
    checkExactCase<double>(resources, tile * (3 + random() % 7) + random() % tile,
                           random() % 2 == 0 ? Order::ByColumn : Order::ByRow, random() % 3 == 0);
    // Each device also has a word for the bad minor.
    EXPECT_LE(state->peakBytes, resources.devices.size() * (*resources.memoryCap + 8));
    EXPECT_EQ(state->allocatedBytes, 0);
  }
}

TEST(TileOrder, TheCapChoosesTheTile) {
  const auto state = emulateWithDelays(1, 0);
  const std::size_t quarter = 300 * 300;
  checkExactCase<float>({{"emulated", {0}, quarter}}, 300, Order::ByColumn, false);
  EXPECT_THAT(state->peakBytes.load(), testing::AllOf(testing::Le(quarter), testing::Gt(quarter / 2)));
  const Array a = Array::zeros(3000, 3000, Order::ByRow, Precision::Float64);
  for (const std::size_t cap : {0, 100, 3000}) {
    EXPECT_THAT(
        [&] {
          makeDenseSolver({{"emulated", {0}, cap}})->potrf(a.view, a.view, nullptr);
        },
        testing::ThrowsMessage<Error>(testing::HasSubstr("allow more memory")));
  }
}

TEST(TileOrder, AFaultEndsTheCall) {
  for (const int work : {0, 17, 90, 200}) {
    emulateWithDelays(work, 50)->faultAtWork = work;
    const Array a = makeArray(60, 60, Order::ByRow, Precision::Float32, exactEntry);
    EXPECT_THROW(makeDenseSolver({{"emulated", {0, 0}, 4000}, 8})->potrf(a.view, a.view, nullptr), DeviceFault);
  }
}

class Tiles : public OnBackend {};
ON_BACKENDS(Tiles, "emulated", "cuda");

TEST_P(Tiles, TheNumberOfDevicesChangesNoBit) {
  std::vector<std::vector<std::byte>> results;
  for (const std::size_t devices : {1, 3}) {
    const Array a = makeArray(200, 200, Order::ByColumn, Precision::Float32, kernelEntries(4));
    const auto solver = makeDenseSolver({{GetParam(), std::vector<int>(devices, 0), 200000}});
    ASSERT_EQ(solver->potrf(a.view, a.view, nullptr), 0);
    solver->lauum(a.view, a.view, nullptr);
    results.emplace_back(a.view.data, a.view.data + a.bytes());
  }
  EXPECT_TRUE(results[0] == results[1]);
}

TEST_P(Tiles, TrsmTakesItsPlaceInTheCallersQueue) {
  const auto solver = makeDenseSolver({{GetParam()}, 16});
  const Array factor = makeArray(40, 40, Order::ByRow, Precision::Float64, onlyLower(signOf));
  const Array x = Array::zeros(40, 1, Order::ByColumn, Precision::Float64);
  // Loading kernels does wait, and which ones are needed depends on alpha too.
  solver->trsm(3, factor.view, Triangle::Lower, x.view, x.view, nullptr);

  WorkQueue caller = WorkDevice(GetParam(), 0).makeQueue();
  std::promise<void> hasReturned;
  bool waited = false;
  double last = 0;
  caller.runOnHost([&] {
    waited = hasReturned.get_future().wait_for(std::chrono::seconds(20)) == std::future_status::timeout;
    for (std::int64_t row = 0; row < 40; ++row) setEntry(x.view, row, 0, exactEntry(39, row));
  });
  solver->trsm(3, factor.view, Triangle::Lower, x.view, x.view, &caller);
  caller.runOnHost([&] { last = entryOf(x.view, 39, 0); });
  hasReturned.set_value();
  caller.wait();
  EXPECT_FALSE(waited);
  EXPECT_EQ(last, 3);
}

TEST(TilesOnGpu, AreExactWithRaggedTilesOnLogicalDevices) {
  SKIP_WITHOUT_GPU();
  checkExactCase<float>({{"cuda", {0, 0, 0}, 20 << 20}}, 5003, Order::ByRow, true);
  checkExactCase<double>({{"cuda", {0, 0}, 60 << 20}}, 5003, Order::ByColumn, false);
}

// Takes 9 GB of host memory.
TEST(TilesOnGpu, AreExactPast32BitIndices) {
  SKIP_WITHOUT_GPU();
  checkExactCase<float>({{"cuda", {0}, std::size_t{2} << 30}}, 47001, Order::ByColumn, false);
}

}  // namespace
}  // namespace penstock::linalg
