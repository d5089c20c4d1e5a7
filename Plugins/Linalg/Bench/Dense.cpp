#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <mutex>

#include "Framework/Parallel.h"
#include "Framework/Random.h"
#include "Plugins/Linalg/Arrays/Array.h"
#include "Plugins/Linalg/Bench/Bench.h"
#include "Plugins/Linalg/Dense/DenseSolver.h"
#include "Plugins/Linalg/Dense/HostCopy.h"
#include "Plugins/Linalg/Libraries/Status.h"

namespace penstock::linalg {
namespace {

using Vector = std::vector<double>;

// The stretch of a line that is in the lower triangle.
std::pair<std::int64_t, std::int64_t> lowerStretch(const MatrixView& matrix, std::int64_t line) {
  return {matrix.byColumn() ? line : 0, matrix.byColumn() ? matrix.rows : line + 1};
}

// Random digits, since a card draws less power and runs faster on simple numbers. The eigenvalues of the random part
// are within 0.6 sqrt(n) of zero.
void fillPositiveDefinite(const MatrixView& matrix) {
  parallelFor(matrix.rows, [&](std::int64_t line) {
    withReal(matrix.precision, [&]<class Real>(Real) {
      Real* words = matrix.as<Real>() + line * matrix.leading;
      const auto [begin, end] = lowerStretch(matrix, line);
      for (std::int64_t word = begin; word < end; ++word) words[word] = uniformAt(line, word) - 0.5;
      words[line] = 2 * std::sqrt(matrix.rows);
    });
  });
}

struct Products {
  Vector plain;
  Vector transposed;
};

// Of the lower triangle t: t x and tᵀ y, in one pass over it.
Products multiplyTriangle(const MatrixView& matrix, const Vector& x, const Vector& y) {
  constexpr std::int64_t tasks = 64;
  const Vector& scales = matrix.byColumn() ? x : y;
  const Vector& weights = matrix.byColumn() ? y : x;
  Vector scaledLines(x.size());
  Vector dots(x.size());
  std::mutex mutex;
  parallelFor(tasks, [&](std::int64_t task) {
    Vector sum(x.size());
    withReal(matrix.precision, [&]<class Real>(Real) {
      for (std::int64_t line = task; line < matrix.rows; line += tasks) {
        const Real* words = matrix.as<Real>() + line * matrix.leading;
        const auto [begin, end] = lowerStretch(matrix, line);
        double dot = 0;
        for (std::int64_t word = begin; word < end; ++word) {
          sum[word] += scales[line] * words[word];
          dot += weights[word] * words[word];
        }
        dots[line] = dot;
      }
    });
    const std::scoped_lock lock(mutex);
    for (std::size_t word = 0; word < sum.size(); ++word) scaledLines[word] += sum[word];
  });
  return matrix.byColumn() ? Products{scaledLines, dots} : Products{dots, scaledLines};
}

Vector multiplySymmetric(const MatrixView& matrix, const Vector& x) {
  auto [sum, transposed] = multiplyTriangle(matrix, x, x);
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    sum[row] += transposed[row] - entryOf(matrix, row, row) * x[row];
  }
  return sum;
}

// In units of the rounding error. A result that is wrong ends the benchmark.
double checkedDifference(const Vector& found, const Vector& expected, Precision precision) {
  double difference = 0;
  double size = 0;
  for (std::size_t row = 0; row < found.size(); ++row) {
    difference += std::abs(found[row] - expected[row]);
    size += std::abs(expected[row]);
  }
  const double units = difference / size / roundingUnit(precision);
  if (units < 30 * std::sqrt(found.size())) return units;
  throw Error(fmt::format("the result is wrong: its product with a random vector is off by {} units", units));
}

double wallSeconds(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// A card at its power limit is faster in a short burst than for as long as a factorisation takes.
struct GemmRate {
  double burst = 0;
  double sustained = 0;
};

// In the form a bᵀ, which is cuBLAS's fastest in float32. As many operations are done as in a factorisation.
GemmRate gemmRate(double flops, const WorkDevice& device, Precision precision) {
  constexpr int order = 8192;
  constexpr double productFlops = 2.0 * order * order * order;
  constexpr int productsInBurst = 12;
  const Array numbers = Array::zeros(order, order, Order::ByColumn, precision);
  fillPositiveDefinite(numbers.view);
  fillPositiveDefinite(numbers.view.transposed());
  const std::shared_ptr<std::byte> a = device.allocate(numbers.bytes());
  const std::shared_ptr<std::byte> c = device.allocate(numbers.bytes());
  gpu::check(cudaMemcpy(a.get(), numbers.view.data, numbers.bytes(), cudaMemcpyDefault), "copying");
  cublasHandle_t handle = nullptr;
  checkLibrary(cublasCreate(&handle), "its start");
  const auto rateOf = [&](int products) {
    const auto multiply = [&] {
      withReal(precision, [&]<class Real>(Real zero) {
        const Real one = 1;
        const auto* in = reinterpret_cast<const Real*>(a.get());
        for (int product = 0; product < products; ++product) {
          checkLibrary(choose<Real>(cublasSgemm_v2, cublasDgemm_v2)(handle, CUBLAS_OP_N, CUBLAS_OP_T, order, order,
                                                                    order, &one, in, order, in, order, &zero,
                                                                    reinterpret_cast<Real*>(c.get()), order),
                       "GEMM");
        }
      });
      gpu::check(cudaDeviceSynchronize(), "waiting for the GPU");
    };
    return products * productFlops / wallSeconds(multiply);
  };
  rateOf(1);  // loads the kernel
  const GemmRate rate{rateOf(productsInBurst), rateOf(std::clamp<double>(flops / productFlops, productsInBurst, 200))};
  cublasDestroy(handle);
  fmt::print("cuBLAS GEMM of order {}: {:.2f} TFLOP/s in a burst, {:.2f} sustained\n", order, rate.burst / 1e12,
             rate.sustained / 1e12);
  return rate;
}

// The matrix is on the device already.
double inCoreSeconds(const WorkDevice& device, const MatrixView& matrix) {
  const std::size_t bytes = matrix.rows * matrix.pitch();
  const std::shared_ptr<std::byte> onDevice = device.allocate(bytes);
  const std::shared_ptr<std::byte> info = device.allocatePinned(sizeof(int));
  const cudaDataType type = cudaTypeOf(matrix.precision);
  const cublasFillMode_t fill = matrix.byColumn() ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
  cusolverDnHandle_t handle = nullptr;
  checkLibrary(cusolverDnCreate(&handle), "its start");
  std::size_t deviceBytes = 0;
  std::size_t hostBytes = 0;
  checkLibrary(cusolverDnXpotrf_bufferSize(handle, nullptr, fill, matrix.rows, type, onDevice.get(), matrix.leading,
                                           type, &deviceBytes, &hostBytes),
               "sizing POTRF's workspace");
  const std::shared_ptr<std::byte> workspace = device.allocate(deviceBytes);
  std::vector<std::byte> hostWorkspace(hostBytes);
  const auto factorise = [&] {
    checkLibrary(cusolverDnXpotrf(handle, nullptr, fill, matrix.rows, type, onDevice.get(), matrix.leading, type,
                                  workspace.get(), deviceBytes, hostWorkspace.data(), hostBytes,
                                  reinterpret_cast<int*>(info.get())),
                 "POTRF");
  };
  const double seconds = medianSeconds(
      1, factorise, [&] { gpu::check(cudaMemcpy(onDevice.get(), matrix.data, bytes, cudaMemcpyDefault), "copying"); });
  cusolverDnDestroy(handle);
  if (*reinterpret_cast<int*>(info.get()) != 0) throw Error("cuSOLVER found the matrix not positive definite");
  return seconds;
}

// With the GPU idle, and far more tiles than the caches hold. It spoils the matrix.
void printStagingRates(const WorkDevice& device, const MatrixView& matrix) {
  const std::int64_t edge = std::min<std::int64_t>(2048, matrix.rows);
  const std::int64_t tiles = std::min<std::int64_t>(matrix.rows / edge, 16);
  const std::size_t tileBytes = edge * edge * wordBytes(matrix.precision);
  const std::shared_ptr<std::byte> staging = device.allocatePinned(tileBytes);
  const auto rateOf = [&](bool inwards) {
    const auto copyAll = [&] {
      for (std::int64_t row = 0; row < tiles; ++row) {
        for (std::int64_t column = 0; column <= row; ++column) {
          const MatrixView tile = matrix.block(row * edge, column * edge, edge, edge);
          const MatrixView staged = tile.movedTo(staging.get(), edge, Memory::Pinned);
          inwards ? copyOnHost(tile, staged, Part::All) : copyOnHost(staged, tile, Part::All);
        }
      }
    };
    return static_cast<double>(tileBytes * tiles * (tiles + 1)) / 2 / wallSeconds(copyAll) / 1e9;
  };
  const double inwards = rateOf(true);
  fmt::print("The host's {} threads stage tiles at {:.1f} GB/s in and {:.1f} GB/s out\n", coreCount(), inwards,
             rateOf(false));
}

void printRate(const char* name, Vector seconds, double flops, GemmRate gemm, const std::string& note) {
  std::ranges::sort(seconds);
  const double median = seconds[seconds.size() / 2];
  fmt::print("{:30} {:6.2f} TFLOP/s  {:5.1f}% of the burst {:5.1f}% of sustained  {:.3f} s ({:.3f} to {:.3f})  {}\n",
             name, flops / median / 1e12, 100 * flops / median / gemm.burst, 100 * flops / median / gemm.sustained,
             median, seconds.front(), seconds.back(), note);
  std::fflush(stdout);
}

}  // namespace

void benchDense(const CommandLine& line, Precision precision) {
  const std::int64_t order = line.integer("order", 1, 1 << 20).value_or(60000);
  const std::int64_t repeats = line.integer("repeats", 1, 100).value_or(3);
  const std::int64_t capPercent = line.integer("cap-percent", 1, 1000).value_or(25);
  const WorkDevice device("cuda", 0);
  const Array array = Array::zeros(order, order, Order::ByColumn, precision);
  const MatrixView matrix = array.view.withLower(line.has("upper") ? Triangle::Upper : Triangle::Lower);
  const std::size_t cap = array.bytes() / 100 * capPercent;
  const double flops = std::pow(order, 3) / 3;
  fmt::print("{}, {}, order {}: {:.2f} GB of unpinned memory, with a cap of {:.2f} GB\n", device.name(),
             nameOf(precision), order, array.bytes() / 1e9, cap / 1e9);
  const GemmRate gemm = gemmRate(flops, device, precision);
  Vector probe(order);
  for (std::int64_t row = 0; row < order; ++row) probe[row] = uniformAt(order, row) - 0.5;

  // The first round loads the libraries and allocates, and is the one that is checked.
  const auto solver = makeDenseSolver({{"cuda", {0}, cap}});
  const auto factorise = [&] {
    if (solver->potrf(matrix, matrix, nullptr) != 0) throw Error("POTRF found the matrix not positive definite");
  };
  const auto multiply = [&] { solver->lauum(matrix, matrix, nullptr); };
  fillPositiveDefinite(matrix);
  const Vector original = multiplySymmetric(matrix, probe);
  const double firstPotrf = wallSeconds(factorise);
  const Products once = multiplyTriangle(matrix, probe, probe);
  const Products twice = multiplyTriangle(matrix, once.transposed, once.plain);
  const double potrfError = checkedDifference(twice.plain, original, precision);
  const double firstLauum = wallSeconds(multiply);
  const double lauumError = checkedDifference(multiplySymmetric(matrix, probe), twice.transposed, precision);

  Vector potrfSeconds;
  Vector lauumSeconds;
  for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
    fillPositiveDefinite(matrix);
    potrfSeconds.push_back(wallSeconds(factorise));
    lauumSeconds.push_back(wallSeconds(multiply));
  }
  const auto note = [](double first, double error) {
    return fmt::format("first call {:.3f} s, error {:.0f} u", first, error);
  };
  printRate("POTRF, host to host", potrfSeconds, flops, gemm, note(firstPotrf, potrfError));
  printRate("LAUUM, host to host", lauumSeconds, flops, gemm, note(firstLauum, lauumError));
  printStagingRates(device, array.view);
  if (!line.has("in-core")) return;
  fillPositiveDefinite(matrix);
  printRate("cuSOLVER POTRF, in core", {inCoreSeconds(device, matrix)}, flops, gemm, "without copies");
}

}  // namespace penstock::linalg
