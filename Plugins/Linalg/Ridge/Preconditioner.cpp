#include "Plugins/Linalg/Ridge/Preconditioner.h"

#include <fmt/format.h>

#include "Framework/Error.h"
#include "Plugins/Linalg/Ridge/KernelProducts.h"

namespace penstock::linalg {
namespace {

LineCopy wholeCopy(const Array& from, const Array& to) {
  return {to.view.data, to.bytes(), from.view.data, from.bytes(), to.bytes(), 1};
}

}  // namespace

Preconditioner::Preconditioner(const KernelShape& shape, Resources resources, const JobInfo& job)
    : resources_(std::move(resources)),
      precision_(shape.precision),
      firstFactor_(shape.task == RidgeTask::Solve ? 1 : 0) {
  constexpr std::int64_t alignedWords = 32;
  const std::int64_t height = (shape.centres + alignedWords - 1) / alignedWords * alignedWords;
  const std::size_t bytes = height * (shape.centres + 1) * wordBytes(precision_);
  if (resources_.memoryCap) *resources_.memoryCap /= 2;  // the rest is for the points and the events
  bool fits = false;
  if (resources_.backend == "cuda") {
    const int index = resources_.devices.front();
    const WorkDevice& device = device_.emplace(resources_, index);
    fits = bytes <= std::min(device.freeBytes() / 2, resources_.memoryCap.value_or(~std::size_t{0}) / 4 * 3);
    lanes_.reserve(2);
    while (lanes_.size() < 2) {
      Lane& lane = lanes_.emplace_back(Lane{device.makeQueue(), nullptr});
      lane.blas = makeBlas("cuda", WorkDevice("cuda", index), lane.queue);  // the libraries decide how much they take
    }
  } else {
    reservation_ = job.reserveMemory(bytes, "their kernel");
  }
  both_ = allocate(height, shape.centres + 1, fits ? Memory::Device : Memory::Host);
  block_ = allocate(shape.centres, shape.targets, fits ? Memory::Pinned : Memory::Host);
  if (!fits) return;
  blockOnDevice_ = allocate(shape.centres, shape.targets, Memory::Device);
  lanes_.front().queue.fill(both_.view.data, 0, bytes);  // cuBLAS reads the padding, and ignores it
}

Array Preconditioner::allocate(std::int64_t rows, std::int64_t columns, Memory memory) const {
  if (memory == Memory::Host) return Array::zeros(rows, columns, Order::ByColumn, precision_);
  Array array{"", nullptr, {nullptr, rows, columns, rows, Order::ByColumn, precision_, memory}};
  const WorkDevice& device = device_.value();
  array.storage = memory == Memory::Device ? device.allocate(array.bytes()) : device.allocatePinned(array.bytes());
  array.view.data = array.storage.get();
  return array;
}

// The second starts one column on, so each has a diagonal of its own.
MatrixView Preconditioner::lower(std::size_t factor) const {
  const MatrixView square = both_.view.block(0, static_cast<std::int64_t>(factor), block_.view.rows, block_.view.rows);
  return square.withLower(factor == 0 ? Triangle::Lower : Triangle::Upper);
}

void Preconditioner::factorise(const RidgeProblem& problem) {
  const bool isExact = problem.task == RidgeTask::Solve;
  const double jitter = isExact ? 0 : problem.jitter();
  const std::array shifts{jitter, jitter + problem.penalty * static_cast<double>(block_.view.rows)};
#if PENSTOCK_WITH_CUDA
  device_ ? fillOnDevice(problem, shifts) : fillOnHost(problem, shifts);
#else
  fillOnHost(problem, shifts);
#endif
  for (const std::int64_t badMinor : findFactors()) {
    if (badMinor == 0) continue;
    throw Error(fmt::format(
        "the kernel of the centres is not positive definite at its minor of order {}; use {} or a smaller sigma",
        badMinor, isExact ? "a larger penalty" : "float64, fewer centres"));
  }
}

void Preconditioner::fillOnHost(const RidgeProblem& problem, const std::array<double, 2>& shifts) {
  for (std::size_t factor = firstFactor_; factor < 2; ++factor) {
    const MatrixView kernel = lower(factor);
    problem.fillKernel(problem.centres.view, kernel, true);
    for (std::int64_t row = 0; row < kernel.rows; ++row) setEntry(kernel, row, row, 1 + shifts[factor]);
  }
}

#if PENSTOCK_WITH_CUDA
void Preconditioner::fillOnDevice(const RidgeProblem& problem, const std::array<double, 2>& shifts) {
  const std::int64_t centres = block_.view.rows;
  WorkQueue& queue = lanes_.front().queue;
  const auto upload = [&](std::span<const std::byte> bytes) {
    const std::shared_ptr<std::byte> staged = device_->allocatePinned(bytes.size());
    std::shared_ptr<std::byte> copy = device_->allocate(bytes.size());
    std::ranges::copy(bytes, staged.get());
    queue.copy({copy.get(), bytes.size(), staged.get(), bytes.size(), bytes.size(), 1});
    queue.wait();
    return copy;
  };
  const auto rows = upload(std::as_bytes(std::span(problem.centreRows)));
  const auto scales = upload(std::as_bytes(std::span(problem.scales)));
  const DeviceMatrix centresThere{
      viewByRows(reinterpret_cast<double*>(rows.get()), centres, problem.centres.view.columns)};
  const DeviceMatrix scalesThere{viewByRows(reinterpret_cast<double*>(scales.get()), problem.centres.view.columns, 2)};

  // For a matrix on the host, the GPU fills some lines at a time in pinned memory.
  constexpr std::size_t mostStaged = 64 << 20;
  const std::size_t staged = std::min(mostStaged, resources_.memoryCap.value_or(2 * mostStaged) / 2);
  const std::int64_t lines =
      isOnDevice() ? centres : std::clamp<std::int64_t>(staged / block_.view.lineBytes(), 1, centres);
  const Array staging = isOnDevice() ? Array{} : allocate(centres, lines, Memory::Pinned);
  for (std::size_t factor = firstFactor_; factor < 2; ++factor) {
    const MatrixView whole = lower(factor);
    for (std::int64_t first = 0; first < centres; first += lines) {
      const MatrixView piece =
          whole.byColumn() ? whole.block(0, first, centres, lines) : whole.block(first, 0, lines, centres);
      const MatrixView filled = isOnDevice() ? piece : piece.movedTo(staging.view.data, centres, Memory::Pinned);
      fillLowerOnDevice(queue, centresThere, scalesThere, shifts[factor], filled, first);
      queue.wait();
      if (!isOnDevice()) copyOnHost(filled, piece, Part::Lower, first);
    }
  }
}
#endif

Preconditioner::BadMinors Preconditioner::findFactors() {
  if (!isOnDevice()) {
    solver_ = makeDenseSolver(resources_);
    BadMinors badMinors{};
    for (std::size_t factor = firstFactor_; factor < 2; ++factor)
      badMinors[factor] = solver_->potrf(lower(factor), lower(factor), nullptr);
    // The solves need much less of the GPU's memory.
    solver_.reset();
    solver_ = makeDenseSolver(resources_);
    return badMinors;
  }
  // Side by side, each fills the gaps that the other's diagonal leaves on the GPU.
  const std::shared_ptr<std::byte> pinned = device_.value().allocatePinned(sizeof(BadMinors));
  BadMinors& badMinors = *new (pinned.get()) BadMinors{};
  for (std::size_t factor = firstFactor_; factor < 2; ++factor)
    lanes_[factor].blas->potrf(lower(factor), 0, &badMinors[factor]);
  for (Lane& lane : lanes_) lane.queue.wait();
  return badMinors;
}

std::vector<double> Preconditioner::solve(const std::vector<double>& values, double scale) {
  const MatrixView& block = block_.view;
  for (std::int64_t row = 0; row < block.rows; ++row) {
    for (std::int64_t target = 0; target < block.columns; ++target)
      setEntry(block, row, target, values[row * block.columns + target] * scale);
  }
  if (isOnDevice()) lanes_.front().queue.copy(wholeCopy(block_, blockOnDevice_));
  for (std::size_t factor = 2; factor-- > firstFactor_;) {
    for (const Triangle triangle : {Triangle::Lower, Triangle::Upper}) {
      const MatrixView matrix = lower(factor).withLower(triangle);
      isOnDevice() ? lanes_.front().blas->trsm(1, matrix, triangle, blockOnDevice_.view)
                   : solver_->trsm(1, matrix, triangle, block, block, nullptr);
    }
  }
  if (isOnDevice()) {
    lanes_.front().queue.copy(wholeCopy(blockOnDevice_, block_));
    lanes_.front().queue.wait();
  }
  return rowsOf(block, 0, block.rows);
}

}  // namespace penstock::linalg
