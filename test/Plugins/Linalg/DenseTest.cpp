// POTRF, LAUUM and TRSM by LAPACK, by tiles on the emulated device, and by tiles on a GPU.

#include <cmath>
#include <cstring>

#include "Plugins/Linalg/Dense/HostCopy.h"
#include "test/Plugins/Linalg/Matrices.h"

namespace penstock::linalg {
namespace {

struct DenseCase {
  std::int64_t n;
  Order order;
  Precision precision;
  Memory memory;
  bool inPlace;
};

class Dense : public OnBackend {
 protected:
  // The cap gives ragged tiles of some 20 rows on the emulated device and 60 on a GPU, and far too few to hold them
  // all.
  std::int64_t large() const { return GetParam() == "cuda" ? 701 : 131; }
  std::unique_ptr<DenseSolver> makeSolver(std::vector<int> devices = {0, 0}) const {
    const bool isGpu = GetParam() == "cuda";
    return makeDenseSolver({{GetParam(), std::move(devices), isGpu ? 800000 : 70000}, isGpu ? 64 : 20});
  }

  void forEachCase(const std::function<void(const DenseCase&)>& check) const {
    int number = 0;
    for (const std::int64_t n : {std::int64_t{1}, large()}) {
      for (const Order order : {Order::ByColumn, Order::ByRow}) {
        for (const Memory memory : {Memory::Host, Memory::Pinned, Memory::Device}) {
          for (const bool inPlace : {true, false}) {
            const Precision precision =
                (++number / 2 + (order == Order::ByRow)) % 2 ? Precision::Float32 : Precision::Float64;
            if (GetParam() == "cpu" && memory != Memory::Host) continue;
            SCOPED_TRACE("case " + std::to_string(number));
            check({n, order, precision, memory, inPlace});
          }
        }
      }
    }
  }

  // Hands `work` the arrays in that kind of memory, and brings all their bytes back.
  void inMemory(Memory memory, const std::vector<Array>& arrays,
                const std::function<void(const std::vector<MatrixView>&)>& work) const {
    std::vector<MatrixView> views;
    for (const Array& array : arrays) views.push_back(array.view);
    if (memory == Memory::Host) return work(views);
    const WorkDevice device(GetParam(), 0);
    WorkQueue queue = device.makeQueue();
    std::vector<std::shared_ptr<std::byte>> pinned;
    std::vector<std::shared_ptr<std::byte>> placed;
    const auto extentOf = [](const MatrixView& view) { return view.lines() * view.pitch(); };
    for (MatrixView& view : views) {
      const std::size_t bytes = extentOf(view);
      std::memcpy(pinned.emplace_back(device.allocatePinned(bytes)).get(), view.data, bytes);
      placed.push_back(memory == Memory::Device ? device.allocate(bytes) : pinned.back());
      view = view.movedTo(placed.back().get(), view.leading, memory);
      if (memory == Memory::Device) queue.copy({view.data, bytes, pinned.back().get(), bytes, bytes, 1});
    }
    queue.wait();
    work(views);
    for (std::size_t index = 0; index < views.size(); ++index) {
      const std::size_t bytes = extentOf(views[index]);
      if (memory == Memory::Device) queue.copy({pinned[index].get(), bytes, views[index].data, bytes, bytes, 1});
      queue.wait();
      std::memcpy(arrays[index].view.data, pinned[index].get(), bytes);
    }
  }
};
ON_BACKENDS(Dense, "cpu", "emulated", "cuda");

Array lowerPadded(const DenseCase& with, const Entries& entries) {
  return makePadded(with.n, with.n, with.order, with.precision, onlyLower(entries));
}

bool haveSameBytes(const Array& left, const Array& right) {
  return std::memcmp(left.view.data, right.view.data, left.view.lines() * left.view.pitch()) == 0;
}

double dominantEntry(std::int64_t row, std::int64_t column) {
  return randomEntries(2)(row, column) + (row == column ? 9 : 0);
}

// A NaN that is read spoils the ratio, and one that is overwritten changes the count.
TEST_P(Dense, PotrfIsAsAccurateAsLapackAndKeepsToItsTriangle) {
  const auto solver = makeSolver();
  forEachCase([&](const DenseCase& with) {
    const Array original = lowerPadded(with, kernelEntries(1));
    const Array input = lowerPadded(with, kernelEntries(1));
    const Array copy = lowerPadded(with, [](auto...) { return NAN; });
    inMemory(with.memory, {input, copy},
             [&](const auto& views) { EXPECT_EQ(solver->potrf(views[0], views[with.inPlace ? 0 : 1], nullptr), 0); });
    const Array& factor = with.inPlace ? input : copy;
    const Array inCore = Array::zerosLike(original);
    ASSERT_EQ(makeDenseSolver({})->potrf(original.view, inCore.view, nullptr), 0);
    const double ratio = potrfRatio(original.view, factor.view);
    EXPECT_LT(ratio, 30);
    if (with.n > 1) {
      EXPECT_LE(ratio, 10 * potrfRatio(original.view, inCore.view));
    }
    EXPECT_EQ(countNans(factor), countNans(original));
    EXPECT_EQ(haveSameBytes(input, original), !with.inPlace);
  });
}

TEST_P(Dense, LauumIsAccurateAndKeepsToItsTriangle) {
  const auto solver = makeSolver();
  forEachCase([&](const DenseCase& with) {
    const Array original = lowerPadded(with, randomEntries(1));
    const Array input = lowerPadded(with, randomEntries(1));
    const Array copy = lowerPadded(with, [](auto...) { return NAN; });
    inMemory(with.memory, {input, copy},
             [&](const auto& views) { solver->lauum(views[0], views[with.inPlace ? 0 : 1], nullptr); });
    const Array& product = with.inPlace ? input : copy;
    EXPECT_LT(lauumRatio(original.view, product.view), 1);
    EXPECT_EQ(countNans(product), countNans(original));
    EXPECT_EQ(haveSameBytes(input, original), !with.inPlace);
  });
}

TEST_P(Dense, LauumIntoTheOppositeTriangleKeepsTheFactor) {
  const auto solver = makeSolver();
  forEachCase([&](const DenseCase& with) {
    if (!with.inPlace) return;
    const Array original = lowerPadded(with, randomEntries(1));
    const Array both = lowerPadded(with, randomEntries(1));
    inMemory(with.memory, {both}, [&](const auto& views) { solver->lauum(views[0], views[0].transposed(), nullptr); });
    EXPECT_LT(lauumRatio(original.view, both.view.transposed()), 1);
    for (std::int64_t row = 0; row < with.n; ++row) setEntry(both.view, row, row, entryOf(original.view, row, row));
    EXPECT_TRUE(haveSameBytes(lowerPadded(with, entriesOf(both.view)), original));
  });
}

TEST_P(Dense, TrsmSolvesWithEitherTriangleForEitherOrder) {
  const auto solver = makeSolver();
  int variant = 0;
  forEachCase([&](const DenseCase& with) {
    const Array matrix = lowerPadded(with, dominantEntry);
    for (const Triangle triangle : {Triangle::Lower, Triangle::Upper}) {
      const std::int64_t columns = ++variant % 3 == 0 ? 1 : large() / 2;
      const Order order = variant % 5 < 2 ? Order::ByColumn : Order::ByRow;
      const Array original = makePadded(with.n, columns, order, with.precision, randomEntries(3));
      const Array b = makePadded(with.n, columns, order, with.precision, randomEntries(3));
      const Array copy = makePadded(with.n, columns, order, with.precision, [](auto...) { return NAN; });
      inMemory(with.memory, {matrix, b, copy}, [&](const auto& views) {
        solver->trsm(-2, views[0].withLower(triangle), triangle, views[1], views[with.inPlace ? 1 : 2], nullptr);
      });
      const Array& x = with.inPlace ? b : copy;
      const Entries t = triangle == Triangle::Lower ? lowerOf(matrix.view) : transposeOf(lowerOf(matrix.view));
      const Entries scaled = [&](auto row, auto column) { return -2 * entryOf(original.view, row, column); };
      EXPECT_LT(trsmRatio(t, x.view, scaled), 30);
      EXPECT_EQ(countNans(x), countNans(original));
      EXPECT_EQ(haveSameBytes(b, original), !with.inPlace);
    }
  });
}

TEST_P(Dense, ZerosAreWrittenWithoutReading) {
  const auto solver = makeSolver();
  forEachCase([&](const DenseCase& with) {
    const Array matrix = lowerPadded(with, dominantEntry);
    const Array x = lowerPadded(with, [](auto...) { return NAN; });
    inMemory(with.memory, {matrix, x}, [&](const auto& views) {
      solver->trsm(0, views[0], Triangle::Upper, views[1], views[1], nullptr);
      solver->zeroUpper(views[0]);
    });
    const auto expected = [&](const Entries& entries) {
      return makePadded(with.n, with.n, with.order, with.precision, entries);
    };
    EXPECT_TRUE(haveSameBytes(x, expected([](auto...) { return 0; })));
    EXPECT_TRUE(haveSameBytes(matrix, expected(lowerOf(lowerPadded(with, dominantEntry).view))));
  });
}

TEST_P(Dense, NamesTheFirstBadMinorAndGoesOnWorking) {
  const auto solver = makeSolver({0, 0, 0});
  for (const Precision precision : {Precision::Float32, Precision::Float64}) {
    for (const std::int64_t k : {std::int64_t{1}, std::int64_t{20}, std::int64_t{65}, large() - 9, large()}) {
      const DenseCase with{large(), k % 2 == 0 ? Order::ByColumn : Order::ByRow, precision, Memory::Host, true};
      for (const auto& [column, change] : {std::pair{k - 1, -1.0}, {k - 1, NAN}, {k / 2, NAN}}) {
        const Array a = lowerPadded(with, exactEntry);
        setEntry(a.view, k - 1, column, exactEntry(k - 1, column) + change);
        EXPECT_EQ(solver->potrf(a.view, a.view, nullptr), k) << column << " " << change;
      }
    }
  }
  const Array good = makeArray(50, 50, Order::ByRow, Precision::Float32, exactEntry);
  EXPECT_EQ(solver->potrf(good.view, good.view, nullptr), 0);
}

TEST_P(Dense, EmptyMatricesAreFine) {
  const auto solver = makeSolver();
  const Array empty = Array::zeros(0, 0, Order::ByRow, Precision::Float32);
  const Array square = makeArray(3, 3, Order::ByRow, Precision::Float32, exactEntry);
  const Array thin = Array::zeros(3, 0, Order::ByRow, Precision::Float32);
  EXPECT_EQ(solver->potrf(empty.view, empty.view, nullptr), 0);
  EXPECT_NO_THROW(solver->lauum(empty.view, empty.view, nullptr));
  EXPECT_NO_THROW(solver->trsm(1, square.view, Triangle::Lower, thin.view, thin.view, nullptr));
}

}  // namespace
}  // namespace penstock::linalg
