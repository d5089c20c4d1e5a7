#include "Plugins/Linalg/Tiles/TileSolver.h"

#include <tuple>
#include <utility>

namespace penstock::linalg {

TileSolver::TileSolver(const Resources& resources) : wantedTile_(resources.tile) {
  for (const int index : resources.devices) devices_.emplace_back(resources, index);
}

std::int64_t TileSolver::potrf(const MatrixView& a, const MatrixView& l, WorkQueue* caller) {
  // More lanes than the others, since a solve keeps one busy for long with little of the GPU.
  run({.start = a, .result = l, .resultIsLower = true, .lanes = 6}, potrfSteps, caller);
  wait();
  // Tiles after a bad one are made from rubbish, and may be reported too.
  std::int64_t first = 0;
  for (TileDevice& device : devices_) {
    const std::int64_t badMinor = std::exchange(*device.badMinor(), 0);
    if (badMinor != 0 && (first == 0 || badMinor < first)) first = badMinor;
  }
  return first;
}

void TileSolver::lauum(const MatrixView& l, const MatrixView& product, WorkQueue* caller) {
  // SGEMM is fastest in the form a bᵀ, which is the one for a factor by row.
  const bool changesOrder = l.byColumn() && l.precision == Precision::Float32;
  run({.factor = l, .factorChangesOrder = changesOrder, .result = product, .resultIsLower = true}, lauumSteps, caller);
}

// As in BLAS, nothing is read if alpha is zero.
void TileSolver::trsm(double alpha, const MatrixView& matrix, Triangle triangle, const MatrixView& b,
                      const MatrixView& x, WorkQueue* caller) {
  const auto clear = [](TileGrid grid, Blocking /*blocking*/) { return clearSteps(grid); };
  const auto solve = [triangle](TileGrid grid, Blocking blocking) { return trsmSteps(grid, blocking, triangle); };
  if (alpha == 0) return run({.result = x}, clear, caller);
  run({.factor = matrix, .factorTriangle = triangle, .start = b, .result = x, .alpha = alpha}, solve, caller);
}

void TileSolver::zeroUpper(const MatrixView& matrix) {
  wait();
  if (matrix.memory != Memory::Device) return copyOnHost(matrix, matrix, Part::LowerAndZeros);
  if (!matrix.empty()) devices_.front().urgent().blas().copy(matrix, matrix, Part::LowerAndZeros);
  wait();
}

void TileSolver::run(const TileOperands& operands, const std::function<std::vector<Step>(TileGrid, Blocking)>& schedule,
                     WorkQueue* caller) {
  if (operands.result.empty()) return;
  const auto sizeOf = [](const MatrixView& matrix) {
    return std::tuple(matrix.rows, matrix.columns, matrix.precision);
  };
  if (sizeOf(std::exchange(lastResult_, operands.result)) != sizeOf(operands.result)) {
    for (TileDevice& device : devices_) device.measureBudget();
  }
  const auto tightest =
      std::ranges::min_element(devices_, {}, [](const auto& device) { return device.budget().total; });
  const TileLayout layout = layOutTiles(operands.result, tightest->budget(), devices_.size(), wantedTile_);
  TileRun tiles(devices_, layout, operands, schedule(layout.grid, layout.blocking));

  // One queue stands for the call: all others follow its start, and its end follows theirs.
  TileQueue& first = devices_.front().urgent();
  if (caller != nullptr) first.work().await(caller->mark());
  const Progress start = first.mark();
  for (TileDevice& device : devices_) {
    for (TileQueue& queue : device.queues()) queue.await(start);
  }
  try {
    tiles.enqueue();
  } catch (...) {
    // No copy may outlive the caller's matrices.
    wait();
    for (TileDevice& device : devices_) *device.badMinor() = 0;
    throw;
  }
  for (TileDevice& device : devices_) {
    for (TileQueue& queue : device.queues()) first.await(queue.mark());
  }
  caller != nullptr ? caller->await(first.work().mark()) : wait();
}

}  // namespace penstock::linalg
