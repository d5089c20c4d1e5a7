#pragma once

// Test matrices, and LAPACK's acceptance ratios, formed in long double by plain loops.

#include <functional>
#include <string>

#include "Plugins/Linalg/Arrays/Array.h"
#include "Plugins/Linalg/Dense/DenseSolver.h"
#include "test/Modules/HostQueue.h"
#include "test/Support/Environment.h"

namespace penstock::linalg {

using Entries = std::function<double(std::int64_t row, std::int64_t column)>;

Entries entriesOf(const MatrixView& matrix);
// With zeros above the diagonal.
Entries lowerOf(const MatrixView& matrix);
Entries transposeOf(const Entries& entries);
// With NaN above the diagonal.
Entries onlyLower(const Entries& entries);

Array makeArray(std::int64_t rows, std::int64_t columns, Order order, Precision precision, const Entries& entries);
// Its lines are a few words apart, with NaN between them.
Array makePadded(std::int64_t rows, std::int64_t columns, Order order, Precision precision, const Entries& entries);
// Of all words in the storage, those in the padding too.
std::int64_t countNans(const Array& array);

// Uniform in [-0.5, 0.5).
Entries randomEntries(std::uint64_t seed);
// A Gaussian kernel of random points, with a little added to its diagonal: positive definite, and not well conditioned.
Entries kernelEntries(std::uint64_t seed);
// s[i] s[j] min(i, j), counting from 1, with random signs s. Its factor and that one's LAUUM have no rounding errors.
double signOf(std::int64_t row, std::int64_t column);
double exactEntry(std::int64_t row, std::int64_t column);

double potrfRatio(const MatrixView& original, const MatrixView& factor);
double lauumRatio(const MatrixView& factor, const MatrixView& product);
// Of the worst column of t x = b.
double trsmRatio(const Entries& t, const MatrixView& x, const Entries& b);

// Makes "emulated" a fresh back end with seeded delays.
std::shared_ptr<detail::HostDeviceState> emulateWithDelays(unsigned seed, unsigned longestMicroseconds);

// Its parameter is the back end.
class OnBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
};

}  // namespace penstock::linalg

#define ON_BACKENDS(Suite, ...) \
  INSTANTIATE_TEST_SUITE_P(Backends, Suite, testing::Values(__VA_ARGS__), [](auto named) { return named.param; })
