#include "Framework/Module.h"
#include "Plugins/Linalg/Ridge/KernelProducts.h"

namespace penstock::linalg {
namespace {

class GaussianKernel : public Module {
 public:
  void prepare(Setup& setup) override { shape_ = setup.get(shapeInput_).front(); }

  void produce(Event& event) const {
    const auto rows = event.get(rows_);
    kernelProductsOnHost(shape_, rows, event.get(centres_), event.get(weights_),
                         event.create(fitted_, fittedValues(rows.size)), event.create(projected_, projectedValues(1)));
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto rows = batch.get(rows_);
    kernelProductsOnDevice(
        batch, {shape_, rows, batch.get(centres_), batch.get(weights_), batch.create(fitted_, fittedValues(rows.room)),
                batch.create(projected_, projectedValues(batch.maxEvents()))});
  }
#endif

 private:
  std::size_t fittedValues(std::size_t words) const { return words / shape_.rowWords() * shape_.targets; }
  std::size_t projectedValues(std::size_t events) const { return events * shape_.centres * shape_.targets; }

  Input<PointRows> rows_{this, "rows", "A block of points, with their offsets"};
  Conditions<KernelShape> shapeInput_{this, "shape", "The sizes, and the kernel's width"};
  Conditions<CentreCoordinate> centres_{this, "centres", "The kernel's columns"};
  Conditions<CentreWeight> weights_{this, "weights", "What this pass multiplies by"};
  Output<KernelSums> fitted_{this, "fitted", "K weights + offsets"};
  Output<KernelSums> projected_{this, "projected", "K^T fitted"};
  KernelShape shape_{};
};
PENSTOCK_REGISTER(GaussianKernel,
                  "Multiplies by a block of rows of a Gaussian kernel matrix, and then by its transpose");

}  // namespace
}  // namespace penstock::linalg
