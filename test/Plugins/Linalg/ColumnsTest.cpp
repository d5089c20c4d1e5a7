// The banded solvers on the CPU, and both kernels on a GPU.

#include <cmath>

#include "Framework/Random.h"
#include "Plugins/Linalg/Columns/SolveOnDevice.h"
#include "test/Plugins/Linalg/Matrices.h"

namespace penstock::linalg {
namespace {

enum class Arrangement : std::uint8_t { Dense, Padded, Aligned, Interleaved, Grouped, Mixed };

struct ColumnCase {
  std::int64_t columns;
  int levels;
  Arrangement arrangement = Arrangement::Dense;
  bool penta = false;
  double stiffness = 0;  // of a diffusion matrix; 0 is a random unsymmetric one
};

// Every word that is not a part of a system is NaN.
template <class Real>
struct BandedBatch {
  explicit BandedBatch(const ColumnCase& given) : with(given), mask(with.columns, 1), status(with.columns, -1) {
    const std::int64_t levels = with.levels;
    shape.columns = with.columns;
    shape.levels = with.levels;
    shape.groupColumns = with.arrangement == Arrangement::Grouped ? 16 : 0;
    const ColumnStrides strides[] = {{1, levels},           {1, levels + 3},          {1, levels + 4},
                                     {with.columns + 1, 1}, {1, levels, 16 * levels}, {1, levels}};
    shape.bandStrides = shape.vectorStrides = strides[static_cast<int>(with.arrangement)];
    if (with.arrangement == Arrangement::Mixed) shape.vectorStrides = {with.columns, 1};
    shape.bandStrides.group *= 2;
    arrayWords = ((with.columns + 16) * (levels + 3) * 2 + 3) / 4 * 4;
    words.assign(7 * arrayWords, NAN);
    for (std::int64_t column = 0; column < with.columns; ++column) {
      for (int level = 0; level < levels; ++level) makeRow(column, level);
    }
  }

  void makeRow(std::int64_t column, int level) {
    const auto face = [&](int above) { return with.stiffness * (0.5 + uniformAt(column, 9000 + above)); };
    double diagonal = 1;
    for (const int distance : {-2, -1, 1, 2}) {
      if (!isInside(level, distance)) continue;
      const double random = uniformAt(column, 8 * level + distance + 2) - 0.5;
      band(distance, column, level) = with.stiffness > 0 ? -face(std::max(level, level + distance)) : random;
      diagonal += std::abs(band(distance, column, level));
    }
    band(0, column, level) = diagonal;
    value(5, column, level) = uniformAt(column, 8 * level + 7);
  }

  bool isInside(int level, int distance) const {
    return level + distance >= 0 && level + distance < with.levels && (with.penta || std::abs(distance) < 2);
  }
  Real& band(int distance, std::int64_t column, int level) {
    const ColumnStrides& strides = shape.bandStrides;
    return words[(distance + 2) * arrayWords + shape.startOf(column, strides) + level * strides.level];
  }
  Real& value(int array, std::int64_t column, int level) {
    return words[array * arrayWords + shape.startOf(column, shape.vectorStrides) + level * shape.vectorStrides.level];
  }
  Real& x(std::int64_t column, int level) { return value(6, column, level); }

  BandedSystems<Real> pointingAt(Real* base, const std::uint8_t* flags, std::int32_t* statuses) const {
    BandedSystems<Real> systems = shape;
    systems.secondLower = with.penta ? base : nullptr;
    systems.lower = base + arrayWords;
    systems.diagonal = base + 2 * arrayWords;
    systems.upper = base + 3 * arrayWords;
    systems.secondUpper = with.penta ? base + 4 * arrayWords : nullptr;
    systems.rightHandSide = base + 5 * arrayWords;
    systems.solution = base + 6 * arrayWords;
    systems.mask = flags;
    systems.status = statuses;
    return systems;
  }

  void solve(const std::string& method, [[maybe_unused]] int blockSize = 0) {
    if (method == "cpu")
      return solveColumnsOnHost(pointingAt(words.data(), mask.data(), status.data()), 0, with.columns);
#if PENSTOCK_WITH_CUDA
    const WorkDevice device("cuda", 0);
    const auto upload = [&]<class T>(const std::vector<T>& values) {
      const auto memory = device.allocate(values.size() * sizeof(T));
      gpu::check(cudaMemcpy(memory.get(), values.data(), values.size() * sizeof(T), cudaMemcpyDefault), "copying");
      return std::shared_ptr<T>(memory, reinterpret_cast<T*>(memory.get()));
    };
    const auto deviceWords = upload(words);
    const auto deviceMask = upload(mask);
    const auto deviceStatus = upload(status);
    solveColumnsOnDevice(nullptr, pointingAt(deviceWords.get(), deviceMask.get(), deviceStatus.get()),
                         {method == "pcr" ? ColumnMethod::CyclicReduction : ColumnMethod::Thomas, blockSize});
    gpu::check(cudaMemcpy(words.data(), deviceWords.get(), words.size() * sizeof(Real), cudaMemcpyDefault), "copying");
    gpu::check(cudaMemcpy(status.data(), deviceStatus.get(), status.size() * 4, cudaMemcpyDefault), "copying");
#endif
  }

  // |A x - d| / (|A| |x| u), in 1-norms.
  double ratio(std::int64_t column) {
    double residual = 0;
    double matrix = 0;
    double solution = 0;
    for (int level = 0; level < with.levels; ++level) {
      long double sum = -value(5, column, level);
      double columnSum = 0;
      for (int distance = -2; distance <= 2; ++distance) {
        if (!isInside(level, distance)) continue;
        sum += static_cast<long double>(band(distance, column, level)) * x(column, level + distance);
        columnSum += std::abs(band(-distance, column, level + distance));
      }
      residual += std::abs(sum);
      matrix = std::max(matrix, columnSum);
      solution += std::abs(x(column, level));
    }
    return residual / (matrix * solution * roundingUnit(precisionOf<Real>));
  }

  std::int64_t nans() const {
    return std::ranges::count_if(words, [](Real word) { return std::isnan(word); });
  }

  ColumnCase with;
  BandedSystems<Real> shape;
  std::int64_t arrayWords;
  std::vector<Real> words;
  std::vector<std::uint8_t> mask;
  std::vector<std::int32_t> status;
};

class ColumnSolvers : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() != "cpu") {
      SKIP_WITHOUT_GPU();
    }
  }

  template <class Real>
  void expectSolved(const ColumnCase& with, bool masks, int blockSize = 0) const {
    BandedBatch<Real> batch(with);
    if (masks) batch.mask[1] = batch.mask[with.columns - 2] = 0;
    const std::int64_t nansBefore = batch.nans();
    batch.solve(GetParam(), blockSize);
    for (std::int64_t column = 0; column < with.columns; ++column) {
      ASSERT_EQ(batch.status[column], 0) << "column " << column;
      if (batch.mask[column] != 0) {
        ASSERT_LT(batch.ratio(column), 30) << "column " << column;
      }
    }
    EXPECT_EQ(nansBefore - batch.nans(), (with.columns - (masks ? 2 : 0)) * with.levels);
  }
};
ON_BACKENDS(ColumnSolvers, "cpu", "thomas", "pcr");

TEST_P(ColumnSolvers, SolveEveryLayoutAndLengthAndWriteNothingElse) {
  int number = 0;
  for (const int levels : {1, 2, 3, 8, 30, 60, 63, 64, 257, 1023, 1024}) {
    for (const auto arrangement : {Arrangement::Dense, Arrangement::Padded, Arrangement::Aligned,
                                   Arrangement::Interleaved, Arrangement::Grouped, Arrangement::Mixed}) {
      for (const bool penta : {false, true}) {
        if (penta && GetParam() == "pcr") continue;
        SCOPED_TRACE(std::to_string(levels) + " levels, case " + std::to_string(++number));
        const ColumnCase with{levels > 100 ? 19 : 101, levels, arrangement, penta};
        const int blockSize = std::array{0, 32, 96, 1024, 0}[number % 5];
        expectSolved<float>(with, number % 7 < 3, blockSize);
        expectSolved<double>(with, number % 7 >= 3, blockSize);
      }
    }
  }
}

// The residual of cyclic reduction grows with the stiffness, but its error stays near Thomas's.
TEST_P(ColumnSolvers, StiffSystemsStayAccurate) {
  for (const double stiffness : {1.0, 10.0, 100.0, 1e4}) {
    SCOPED_TRACE(stiffness);
    const ColumnCase with{GetParam() == "cpu" ? 512 : 24576, 63, Arrangement::Dense, false, stiffness};
    if (GetParam() != "pcr" || stiffness <= 10) {
      expectSolved<float>(with, false);
      expectSolved<double>(with, false);
    }
    if (GetParam() != "pcr") continue;
    BandedBatch<float> reduced(with);
    BandedBatch<float> thomas(with);
    BandedBatch<double> exact(with);
    std::ranges::copy(thomas.words, exact.words.begin());
    reduced.solve("pcr");
    thomas.solve("cpu");
    exact.solve("cpu");
    const auto worstError = [&](BandedBatch<float>& batch) {
      double worst = 0;
      for (int word = 0; word < 63 * with.columns; ++word) {
        worst = std::max(std::abs(batch.x(word / 63, word % 63) - exact.x(word / 63, word % 63)), worst);
      }
      return worst;
    };
    EXPECT_LE(worstError(reduced), 4 * worstError(thomas));
  }
}

TEST_P(ColumnSolvers, BadPivotsAreReportedByColumn) {
  for (const int number : {0, 1, 2, 3}) {
    const bool penta = number % 2 == 1 && GetParam() != "pcr";
    BandedBatch<float> batch({40, 63, number < 2 ? Arrangement::Dense : Arrangement::Interleaved, penta});
    batch.band(0, 3, 0) = 0;
    batch.band(0, 17, 40) = NAN;
    batch.band(0, 18, 5) = NAN;
    batch.mask[18] = 0;
    // The first two rows of column 39 are equal.
    batch.band(0, 39, 0) = batch.band(1, 39, 0) = batch.band(-1, 39, 1) = batch.band(0, 39, 1) = 2;
    batch.band(2, 39, 0) = batch.band(1, 39, 1) = batch.band(2, 39, 1) = 0;
    batch.solve(GetParam());
    std::vector<std::int32_t> expected(40);
    expected[3] = 1;
    expected[17] = 41;
    expected[39] = GetParam() == "pcr" ? 1 : 2;
    EXPECT_EQ(batch.status, expected);
    for (int column = 0; column < 40; ++column) {
      const bool isNan = expected[column] != 0 || column == 18;
      EXPECT_EQ(std::isnan(batch.x(column, 0)) && std::isnan(batch.x(column, 62)), isNan) << column;
      if (!isNan) {
        EXPECT_LT(batch.ratio(column), 30) << column;
      }
    }
  }
}

}  // namespace
}  // namespace penstock::linalg
