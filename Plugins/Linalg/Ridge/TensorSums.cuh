#pragma once

// The kernel on the tensor cores, as 2^(2 x·c - |x|² - |c|²). Each scaled coordinate is split into two float16 numbers,
// high and low, and three of their four products give x·c about as exactly as float32 does.

#include <cuda_fp16.h>

#include "Plugins/Linalg/Ridge/Sweep.cuh"

namespace penstock::linalg {

// One instruction multiplies two groups of points by a third, over one step of features.
inline constexpr unsigned groupPoints = 8;
inline constexpr unsigned stepFeatures = 16;
inline constexpr unsigned lanesForPoint = 4;
inline constexpr unsigned tensorThreads = 128;

// Four features of one point. The instruction takes them for others, but does so for both operands alike.
struct alignas(16) Fragment {
  std::uint32_t high[2];
  std::uint32_t low[2];
};

struct SplitPoints {
  Fragment* fragments;  // [group][step][point in the group][lane for the point]
  float* squares;       // |x|², and infinity where the kernel is zero
  std::uint32_t steps;

  // This lane's.
  __device__ Fragment& at(std::uint32_t group, std::uint32_t step) const {
    return fragments[(std::size_t{group} * steps + step) * 32 + threadIdx.x % 32];
  }
};

// A warp for each group, the padding included.
static __global__ void splitPoints(DeviceMatrix scales, DeviceMatrix points, SplitPoints split) {
  constexpr double farSquare = 8 * mostCentreSquare;  // from there the kernel is below 2^-27000
  const std::uint32_t point = (blockIdx.x * blockDim.x + threadIdx.x) / lanesForPoint;
  double square = 0;
  for (std::uint32_t step = 0; step < split.steps; ++step) {
    Fragment fragment{};
#pragma unroll
    for (unsigned item = 0; item < 4; ++item) {
      const std::uint32_t feature = step * stepFeatures + threadIdx.x % lanesForPoint * 4 + item;
      if (point >= points.view.rows || feature >= points.view.columns) continue;
      const double x = (entryAt(points, point, feature) - entryAt(scales, feature, 0)) * entryAt(scales, feature, 1);
      square += x * x;
      if (x * x > farSquare) continue;
      const __half high = __double2half(x);
      const __half low = __double2half(x - __half2float(high));
      fragment.high[item / 2] |= std::uint32_t{__half_as_ushort(high)} << item % 2 * 16;
      fragment.low[item / 2] |= std::uint32_t{__half_as_ushort(low)} << item % 2 * 16;
    }
    split.at(point / groupPoints, step) = fragment;
  }
  for (unsigned distance = 1; distance < lanesForPoint; distance *= 2) square += __shfl_xor_sync(~0U, square, distance);
  if (threadIdx.x % lanesForPoint == 0)
    split.squares[point] = square > farSquare ? INFINITY : static_cast<float>(square);
}

// Lane 4 p + q gets the products of point p of `top`, and then of `bottom`, with points 2 q and 2 q + 1 of `other`.
inline __device__ void addProducts(float (&dots)[4], const std::uint32_t (&top)[2], const std::uint32_t (&bottom)[2],
                                   const std::uint32_t (&other)[2]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+f"(dots[0]), "+f"(dots[1]), "+f"(dots[2]), "+f"(dots[3])
      : "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "r"(other[0]), "r"(other[1]));
#else
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(dots[0]), "+f"(dots[1]), "+f"(dots[2]), "+f"(dots[3])
        : "r"(top[half]), "r"(bottom[half]), "r"(other[half]));
  }
#endif
}

// exp2f would spend three more instructions on results below 2^-126.
inline __device__ float powerOfTwo(float exponent) {
  float power = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
  return power;
}

// The groups of its own points that a warp has. Several targets need the registers for their sums.
template <int targets>
inline constexpr int ownGroups = targets == 1 ? 8 : 4;

// With `heldSteps`, which is then the number of steps, a warp's own points stay in registers. With 0 it loads them
// again for every few groups of the others.
template <int heldSteps, int targets>
__global__ void __launch_bounds__(tensorThreads, 3)
    sumOnTensorCores(SplitPoints own, SplitPoints others, Sweep<float> sweep) {
  constexpr int rows = ownGroups<targets>;
  constexpr int groupsAtOnce = heldSteps > 0 ? 1 : 4;
  constexpr int groupsInRun = heldSteps > 0 ? 8 : 4;  // whose terms are added in float32
  if (heldSteps > 0) own.steps = others.steps = heldSteps;
  const std::uint32_t firstOwn = (blockIdx.x * tensorThreads + threadIdx.x) / 32 * rows;
  const auto ownPoint = [&](int row) { return (firstOwn + row) * groupPoints + threadIdx.x % 32 / lanesForPoint; };
  Fragment held[heldSteps > 0 ? heldSteps : 1][rows];
  float ownSquares[rows];
#pragma unroll
  for (int row = 0; row < rows; ++row) {
    ownSquares[row] = own.squares[ownPoint(row)];
#pragma unroll
    for (int step = 0; step < heldSteps; ++step) held[step][row] = own.at(firstOwn + row, step);
  }

  double sums[rows][targets] = {};
  for (std::uint32_t run = sweep.sliceStart() / groupPoints; run < sweep.sliceEnd() / groupPoints; run += groupsInRun) {
    float runSums[rows][targets] = {};
#pragma unroll
    for (int first = 0; first < groupsInRun; first += groupsAtOnce) {
      float dots[groupsAtOnce][rows / 2][4] = {};
#pragma unroll(heldSteps > 0 ? heldSteps : 1)
      for (std::uint32_t step = 0; step < own.steps; ++step) {
        Fragment mine[rows];
#pragma unroll
        for (int row = 0; row < rows; ++row) mine[row] = heldSteps > 0 ? held[step][row] : own.at(firstOwn + row, step);
#pragma unroll
        for (int group = 0; group < groupsAtOnce; ++group) {
          const Fragment other = others.at(run + first + group, step);
#pragma unroll
          for (int row = 0; row < rows; row += 2) {
            addProducts(dots[group][row / 2], mine[row].low, mine[row + 1].low, other.high);
            addProducts(dots[group][row / 2], mine[row].high, mine[row + 1].high, other.low);
            addProducts(dots[group][row / 2], mine[row].high, mine[row + 1].high, other.high);
          }
        }
      }
#pragma unroll
      for (int group = 0; group < groupsAtOnce; ++group) {
        const auto pairIn = [&](const float* values) {
          return __ldg(reinterpret_cast<const float2*>(values) + std::size_t{run} * lanesForPoint +
                       threadIdx.x % lanesForPoint + (first + group) * lanesForPoint);
        };
        const float2 squares = pairIn(others.squares);
#pragma unroll
        for (int row = 0; row < rows; ++row) {
          const float left = powerOfTwo(2 * dots[group][row / 2][row % 2 * 2] - (ownSquares[row] + squares.x));
          const float right = powerOfTwo(2 * dots[group][row / 2][row % 2 * 2 + 1] - (ownSquares[row] + squares.y));
#pragma unroll
          for (int target = 0; target < targets; ++target) {
            const float2 weights = pairIn(sweep.weights + target * sweep.paddedOthers);
            runSums[row][target] = fmaf(right, weights.y, fmaf(left, weights.x, runSums[row][target]));
          }
        }
      }
    }
#pragma unroll
    for (int item = 0; item < rows * targets; ++item)
      sums[item / targets][item % targets] += runSums[item / targets][item % targets];
  }
#pragma unroll
  for (int item = 0; item < rows * targets; ++item)
    sweep.store<lanesForPoint, targets>(ownPoint(item / targets), item % targets, sums[item / targets][item % targets]);
}

}  // namespace penstock::linalg
