#include "CUDACore/Launch.h"
#include "CUDACore/WorkStream.h"
#include "Plugins/Linalg/Ridge/KernelProducts.h"
#include "Plugins/Linalg/Ridge/PlainSums.cuh"
#include "Plugins/Linalg/Ridge/TensorSums.cuh"

namespace penstock::linalg {
namespace {

std::uint32_t paddedCount(std::int64_t points) { return (points + pointPadding - 1) / pointPadding * pointPadding; }

// blockIdx.y is the target, counted from `firstTarget`.
template <class Real>
__global__ void layOutWeights(DeviceMatrix weights, std::int64_t firstTarget, Real* laidOut) {
  const std::int64_t target = firstTarget + blockIdx.y;
  const bool exists = gpu::firstItem() < weights.view.rows && target < weights.view.columns;
  laidOut[blockIdx.y * gpu::itemStep() + gpu::firstItem()] = exists ? entryAt(weights, gpu::firstItem(), target) : 0;
}

// The result, and the offsets, which may be null, have a row for each point and a column for each target.
struct SweepResult {
  double* values;
  const double* offsets;
  std::int64_t points;
  std::int64_t targets;
};

// Again blockIdx.y is the target. `sliceStep` is the distance between the slices' sums.
__global__ void addSlices(const double* sums, unsigned slices, std::size_t sliceStep, std::int64_t firstTarget,
                          SweepResult result) {
  if (gpu::firstItem() >= result.points || firstTarget + blockIdx.y >= result.targets) return;
  const std::size_t place = gpu::firstItem() * result.targets + firstTarget + blockIdx.y;
  double sum = result.offsets != nullptr ? result.offsets[place] : 0;
  for (unsigned slice = 0; slice < slices; ++slice)
    sum += sums[slice * sliceStep + blockIdx.y * gpu::itemStep() + gpu::firstItem()];
  result.values[place] = sum;
}

struct PointList {
  DeviceMatrix matrix;
  SplitPoints split{};  // for the tensor cores
};

PointList listOf(Stream& stream, const KernelOperands& operands, const DeviceMatrix& points) {
  if (operands.arithmetic != Arithmetic::TensorCores) return {points};
  const std::size_t lanes = std::size_t{paddedCount(points.view.rows)} * lanesForPoint;
  const unsigned steps = gpu::blocksFor(points.view.columns, stepFeatures);
  const SplitPoints split{stream.scratch<Fragment>(lanes * steps), stream.scratch<float>(lanes / lanesForPoint), steps};
  gpu::launch(stream, {gpu::blocksFor(lanes, pointPadding), pointPadding}, splitPoints, operands.scales, points, split);
  return {points, split};
}

template <class Real, int targets>
void launchSweep(const Stream& stream, const DeviceMatrix& scales, const PointList& own, const PointList& others,
                 const Sweep<Real>& sweep, unsigned slices) {
  if constexpr (precisionOf<Real> == Precision::Float32) {
    if (const unsigned steps = own.split.steps; steps > 0) {
      constexpr unsigned pointsInBlock = tensorThreads / 32 * ownGroups<targets> * groupPoints;
      const std::array kernels{sumOnTensorCores<0, targets>, sumOnTensorCores<1, targets>,
                               sumOnTensorCores<2, targets>};
      return gpu::launch(stream, {{sweep.paddedOwn / pointsInBlock, slices}, tensorThreads},
                         kernels[steps < kernels.size() ? steps : 0], own.split, others.split, sweep);
    }
  }
  gpu::launch(stream, {{sweep.paddedOwn / patchEdge, slices}, patchThreads}, sumPlainly<Real, targets>, scales,
              own.matrix, others.matrix, sweep);
}

// The slices fill the GPU even if the own points are few. They depend on the sizes alone, and so does the rounding.
template <class Real, int targetsAtOnce>
void multiply(Stream& stream, const DeviceMatrix& scales, const PointList& own, const PointList& others,
              const DeviceMatrix& weights, const SweepResult& result) {
  constexpr unsigned mostSlices = 16;
  constexpr unsigned leastSliceLength = 1024;
  const std::uint32_t paddedOwn = paddedCount(result.points);
  const std::uint32_t paddedOthers = paddedCount(weights.view.rows);
  const std::uint32_t sliceLength = std::max(leastSliceLength, paddedCount(paddedOthers / mostSlices));
  const unsigned slices = (paddedOthers + sliceLength - 1) / sliceLength;
  const std::size_t sliceStep = std::size_t{paddedOwn} * targetsAtOnce;
  Real* laidOut = stream.scratch<Real>(std::size_t{paddedOthers} * targetsAtOnce);
  double* sums = stream.scratch<double>(slices * sliceStep);
  for (std::int64_t first = 0; first < result.targets; first += targetsAtOnce) {
    if (slices > 0) {
      gpu::launch(stream, {{paddedOthers / pointPadding, targetsAtOnce}, pointPadding}, layOutWeights<Real>, weights,
                  first, laidOut);
      launchSweep<Real, targetsAtOnce>(stream, scales, own, others,
                                       {paddedOwn, paddedOthers, sliceLength, laidOut, sums}, slices);
    }
    gpu::launch(stream, {{paddedOwn / pointPadding, targetsAtOnce}, pointPadding}, addSlices, sums, slices, sliceStep,
                first, result);
  }
}

}  // namespace

void kernelProductsOnDevice(Stream& stream, const KernelOperands& operands) {
  const std::int64_t targets = operands.targets;
  const auto sweep = operands.arithmetic == Arithmetic::Float64
                         ? (targets == 1 ? multiply<double, 1> : multiply<double, 4>)
                         : (targets == 1 ? multiply<float, 1> : multiply<float, 4>);
  const PointList points = listOf(stream, operands, operands.points);
  const PointList centres = listOf(stream, operands, operands.centres);
  const std::int64_t rows = operands.points.view.rows;
  sweep(stream, operands.scales, points, centres, operands.weights, {operands.fitted, operands.offsets, rows, targets});
  if (operands.projected == nullptr) return;
  const MatrixView fitted{reinterpret_cast<std::byte*>(operands.fitted), rows, targets, targets, Order::ByRow};
  sweep(stream, operands.scales, centres, points, {fitted},
        {operands.projected, nullptr, operands.centres.view.rows, targets});
}

void fillLowerOnDevice(const WorkQueue& queue, const DeviceMatrix& centres, const DeviceMatrix& scales, double shift,
                       const MatrixView& lines, std::int64_t firstLine) {
  gpu::launch(gpu::streamOf(queue),
              {{gpu::blocksFor(lines.lineLength(), patchEdge), gpu::blocksFor(lines.lines(), patchEdge)}, patchThreads},
              lines.precision == Precision::Float32 ? fillLower<float> : fillLower<double>, centres, scales, shift,
              lines, static_cast<std::uint32_t>(firstLine));
}

}  // namespace penstock::linalg
