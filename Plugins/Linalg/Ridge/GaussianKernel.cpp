#include "CUDACore/Launch.h"
#include "Framework/Module.h"
#include "Plugins/Linalg/Ridge/KernelProducts.h"
#include "Plugins/Linalg/Ridge/RidgeBlock.h"

namespace penstock::linalg {
namespace {

// `sent` is the block's PointRows.
MatrixView streamedPoints(const RidgeBlock& block, const double* sent) {
  return viewByRows(sent + block.offsetValues(), block.points.rows, block.points.columns);
}

class GaussianKernel : public Module {
 public:
  void produce(Event& event) const {
    const RidgeBlock& block = event.get(block_);
    const double* sent = event.get(rows_).value;
    const MatrixView points = block.home == RidgeBlock::Home::Streamed ? streamedPoints(block, sent) : block.points;
    const std::span<const CentreWeight> weights = event.get(weights_);
    const std::size_t targets = block.problem->targets.view.columns;
    double* fitted = event.create(fitted_, block.fittedValues()).value;
    double* projected = event.create(projected_, block.projectedValues()).value;
    std::fill_n(projected, block.projectedValues(), 0);
    std::vector<double> kernel(block.problem->centres.view.rows);
    for (std::int64_t row = 0; row < points.rows; ++row) {
      const std::vector<double> point = rowsOf(points, row, 1);
      for (std::size_t centre = 0; centre < kernel.size(); ++centre)
        kernel[centre] = block.problem->kernelAt(point.data(), centre);
      for (std::size_t target = 0; target < targets; ++target) {
        double sum = block.hasOffsets() ? sent[row * targets + target] : 0;
        for (std::size_t centre = 0; centre < kernel.size(); ++centre)
          sum += kernel[centre] * weights[centre * targets + target].value;
        fitted[row * targets + target] = sum;
        if (!block.projects()) continue;
        for (std::size_t centre = 0; centre < kernel.size(); ++centre)
          projected[centre * targets + target] += kernel[centre] * sum;
      }
    }
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const double* sent = batch.get(rows_).value;
    double* fitted = createSums(batch, fitted_, &RidgeBlock::fittedValues);
    double* projected = createSums(batch, projected_, &RidgeBlock::projectedValues);
    for (std::uint32_t position = 0; position < batch.size(); ++position) {
      const RidgeBlock& block = batch.event(position).get(block_);
      const MatrixView& centres = block.problem->centres.view;
      const std::int64_t targets = block.problem->targets.view.columns;
      const auto matrixIn = [&](const auto& table, std::int64_t rows, std::int64_t columns) {
        return DeviceMatrix{viewByRows(nullptr, rows, columns), {batch.get(table).address}};
      };
      KernelOperands operands{.arithmetic = block.pass.arithmetic,
                              .scales = matrixIn(scales_, centres.columns, 2),
                              .points = matrixIn(centres_, centres.rows, centres.columns),
                              .centres = matrixIn(centres_, centres.rows, centres.columns),
                              .weights = matrixIn(weights_, block.multiplies() ? centres.rows : 0, targets),
                              .offsets = block.hasOffsets() ? sent : nullptr,
                              .targets = targets,
                              .fitted = fitted,
                              .projected = block.projects() ? projected : nullptr};
      if (block.home == RidgeBlock::Home::Streamed) operands.points = {streamedPoints(block, sent)};
      if (block.home == RidgeBlock::Home::Kept) {
        operands.points = {block.points,
                           {batch.get(points_).address},
                           static_cast<std::size_t>(block.points.data - block.problem->points.view.data)};
      }
      if (!block.points.empty()) kernelProductsOnDevice(batch, operands);
      sent += block.sentValues();
      fitted += block.fittedValues();
      projected += block.projectedValues();
    }
  }
#endif

 private:
#if PENSTOCK_WITH_CUDA
  double* createSums(Batch& batch, const Output<KernelSums>& output, std::size_t (RidgeBlock::*values)() const) const {
    std::vector<std::uint32_t> offsets{0};
    std::size_t total = 0;
    for (std::uint32_t position = 0; position < batch.size(); ++position)
      offsets.push_back(total += (batch.event(position).get(block_).*values)());
    const DeviceView<KernelSums> sums = batch.create(output, total);
    gpu::check(cudaMemcpyAsync(sums.offsets, batch.upload<std::uint32_t>(offsets), std::span(offsets).size_bytes(),
                               cudaMemcpyDeviceToDevice, gpu::streamOf(batch)),
               "writing the offsets");
    return sums.value;
  }
#endif

  Input<PointRows> rows_{this, "rows", "A RidgeRows source"};
  HostInput<RidgeBlock> block_{this, "rows", "The same"};
  Conditions<FeatureScale> scales_{this, "scales", "The kernel's widths"};
  Conditions<PointByte> points_{this, "points", "Those that stay on the GPU"};
  Conditions<CentreCoordinate> centres_{this, "centres", "The kernel's columns"};
  Conditions<CentreWeight> weights_{this, "weights", "What this pass multiplies by"};
  Output<KernelSums> fitted_{this, "fitted", "K weights + offsets"};
  Output<KernelSums> projected_{this, "projected", "K^T fitted"};
};
PENSTOCK_REGISTER(GaussianKernel,
                  "Multiplies by a block of rows of a Gaussian kernel matrix, and then by its transpose");

}  // namespace
}  // namespace penstock::linalg
