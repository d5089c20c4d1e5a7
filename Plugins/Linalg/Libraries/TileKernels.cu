#include <cuda_pipeline.h>

#include "CUDACore/Launch.h"
#include "Plugins/Linalg/Libraries/TileKernels.h"

namespace penstock::linalg {
namespace {

constexpr unsigned tileThreads = 256;

// A block for each line.
template <class Real>
__global__ void copyPart(MatrixView from, MatrixView to, Part part) {
  const std::int64_t line = blockIdx.x;
  const auto* source = reinterpret_cast<const Real*>(from.data) + line * from.leading;
  auto* target = reinterpret_cast<Real*>(to.data) + line * to.leading;
  for (std::int64_t word = threadIdx.x; word < to.rows; word += blockDim.x) {
    if (part == Part::All || (to.order == Order::ByColumn ? word >= line : word <= line)) {
      target[word] = source[word];
    } else if (part == Part::LowerAndZeros) {
      target[word] = 0;
    }
  }
}

constexpr int patch = 32;

// A block exchanges two patches that mirror each other. Each word is read if it is in the matrix as it was, and written
// if it is in the matrix as it will be.
template <class Real>
__global__ void exchangePatches(Real* words, std::int64_t leading, int lines, int lineLength) {
  __shared__ Real patches[2][patch][patch + 1];
  if (blockIdx.x < blockIdx.y) return;
  const int word = threadIdx.x % patch;
  const auto forEachWord = [&](int lineCount, int length, auto move) {
    for (int side = 0; side < 2; ++side) {
      const int firstLine = (side == 0 ? blockIdx.x : blockIdx.y) * patch;
      const int firstWord = (side == 0 ? blockIdx.y : blockIdx.x) * patch;
#pragma unroll
      for (int pass = 0; pass < patch * patch / tileThreads; ++pass) {
        const int line = pass * (tileThreads / patch) + threadIdx.x / patch;
        if (firstLine + line >= lineCount || firstWord + word >= length) continue;
        move(side, line, words[(firstLine + line) * leading + firstWord + word]);
      }
    }
  };
  forEachWord(lines, lineLength, [&](int side, int line, const Real& entry) { patches[side][line][word] = entry; });
  __syncthreads();
  forEachWord(lineLength, lines, [&](int side, int line, Real& entry) { entry = patches[1 - side][word][line]; });
}

constexpr int columnsInBlock = 128;

// Calls visit(row, column, its entry or null) for `patch` rows and `width` columns of a matrix, so that accesses
// coalesce.
template <class Real, int width, class Visit>
__device__ void forEachEntry(const MatrixView& matrix, int firstRow, int firstColumn, Visit visit) {
  const bool byColumn = matrix.order == Order::ByColumn;
  const int length = byColumn ? patch : width;
  const int word = threadIdx.x % length;
  const int lineStep = columnsInBlock / length;
  int line = threadIdx.x / length;
  const int lines = byColumn ? matrix.columns - firstColumn : matrix.rows - firstRow;
  const bool hasWord = word < (byColumn ? matrix.rows - firstRow : matrix.columns - firstColumn);
  Real* entry = reinterpret_cast<Real*>(matrix.data) + ((byColumn ? firstColumn : firstRow) + line) * matrix.leading +
                (byColumn ? firstRow : firstColumn) + word;
#pragma unroll 8
  for (int pass = 0; pass < patch * width / columnsInBlock;
       ++pass, line += lineStep, entry += lineStep * matrix.leading) {
    visit(byColumn ? word : line, byColumn ? line : word, hasWord && line < lines ? entry : nullptr);
  }
}

// A thread has one column of b, and `patch` of its rows at a time in registers. Past the edge, l is the identity.
template <class Real>
__global__ void __launch_bounds__(columnsInBlock) substitute(MatrixView l, MatrixView b) {
  __shared__ Real values[patch][columnsInBlock + 1];
  __shared__ __align__(16) Real factors[patch][patch + 4];  // by column
  const int firstColumn = blockIdx.x * columnsInBlock;
  const auto bring = [](Real& to, const Real* from, Real otherwise) {
    from != nullptr ? __pipeline_memcpy_async(&to, from, sizeof to) : void(to = otherwise);
  };
  for (int top = 0; top < l.rows; top += patch) {
    Real x[patch] = {};
    for (int left = 0; left <= top; left += patch) {
      __syncthreads();
      forEachEntry<Real, columnsInBlock>(
          b, left, firstColumn, [&](int row, int column, const Real* entry) { bring(values[row][column], entry, 0); });
      forEachEntry<Real, patch>(l, top, left, [&](int row, int column, const Real* entry) {
        bring(factors[column][row], top + row >= left + column ? entry : nullptr, top + row == left + column ? 1 : 0);
      });
      __pipeline_commit();
      __pipeline_wait_prior(0);
      __syncthreads();
      if (left == top) break;
#pragma unroll 4
      for (int k = 0; k < patch; ++k) {
        const Real known = values[k][threadIdx.x];
#pragma unroll
        for (int row = 0; row < patch; ++row) x[row] -= factors[k][row] * known;
      }
    }
#pragma unroll
    for (int k = 0; k < patch; ++k) {
      const Real solved = (values[k][threadIdx.x] + x[k]) / factors[k][k];
      values[k][threadIdx.x] = solved;
#pragma unroll
      for (int row = k + 1; row < patch; ++row) x[row] -= factors[k][row] * solved;
    }
    __syncthreads();
    forEachEntry<Real, columnsInBlock>(b, top, firstColumn, [&](int row, int column, Real* entry) {
      if (entry != nullptr) *entry = values[row][column];
    });
  }
}

// The diagonal is looked at too, since a NaN pivot need not show in `info`.
template <class Real>
__global__ void findFirstBadPivot(MatrixView factor, const int* info, std::int64_t offset, std::int64_t* badMinor) {
  __shared__ int good;
  const int suspects = *info > 0 ? *info - 1 : static_cast<int>(factor.rows);
  if (threadIdx.x == 0) good = suspects;
  __syncthreads();
  for (int row = threadIdx.x; row < suspects; row += blockDim.x) {
    if (!(reinterpret_cast<const Real*>(factor.data)[row * (factor.leading + 1)] > 0)) atomicMin(&good, row);
  }
  __syncthreads();
  if (threadIdx.x == 0 && good < factor.rows && *badMinor == 0) *badMinor = offset + good + 1;
}

}  // namespace

void copyOnDevice(cudaStream_t stream, const MatrixView& from, const MatrixView& to, Part part) {
  gpu::launch(stream, {dim3(to.rows), tileThreads},
              to.precision == Precision::Float32 ? copyPart<float> : copyPart<double>, from, to, part);
}

void changeOrderOnDevice(cudaStream_t stream, const MatrixView& matrix) {
  const unsigned patches = gpu::blocksFor(std::max(matrix.rows, matrix.columns), patch);
  withReal(matrix.precision, [&]<class Real>(Real) {
    gpu::launch(stream, {{patches, patches}, tileThreads}, exchangePatches<Real>, matrix.as<Real>(), matrix.leading,
                static_cast<int>(matrix.lines()), static_cast<int>(matrix.lineLength()));
  });
}

void substituteOnDevice(cudaStream_t stream, const MatrixView& l, const MatrixView& b) {
  gpu::launch(stream, {gpu::blocksFor(b.columns, columnsInBlock), columnsInBlock},
              b.precision == Precision::Float32 ? substitute<float> : substitute<double>, l, b);
}

void findBadMinor(cudaStream_t stream, const MatrixView& factor, const int* info, std::int64_t offset,
                  std::int64_t* badMinor) {
  gpu::launch(stream, {1, tileThreads},
              factor.precision == Precision::Float32 ? findFirstBadPivot<float> : findFirstBadPivot<double>, factor,
              info, offset, badMinor);
}

}  // namespace penstock::linalg
