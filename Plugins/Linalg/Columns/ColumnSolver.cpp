#include <fmt/format.h>

#include "Plugins/Linalg/Columns/Products.h"
#include "Plugins/Linalg/Columns/SolveOnDevice.h"

namespace penstock::linalg {
namespace {

class ColumnSolver : public Module {
 public:
  void check() const override {
    if (isBlockSize(*blockSize_)) return;
    throw UsageError(fmt::format("block_size is {}; give a multiple of 32, or 0 to let it choose", *blockSize_));
  }

  void prepare(Setup& setup) override {
    model_ = setup.get(modelInput_).front();
    if (model_.isPentadiagonal && *variant_ == "pcr") {
      throw UsageError("the variant pcr is for tridiagonal systems, and these have five bands; use thomas");
    }
  }

  void produce(Event& event) const {
    const auto mask = event.get(mask_);
    auto& status = event.create(status_, mask.size);
    const auto solve = [&]<class Real>(Real type) {
      const auto bands = event.get(bands_.of(type));
      auto& solution = event.create(solution_.of(type), bands.size);
      if (precisionOf<Real> != model_.precision) return;
      auto systems =
          systemsOf(mask.size, mask.active, bands, event.get(secondBands_.of(type)), solution.x, status.bad_level);
      systems.rightHandSide = solution.x;
      std::copy_n(bands.right_hand_side, bands.size, solution.x);
      for (int step = 0; step < model_.steps; ++step) solveColumnsOnHost(systems, 0, systems.columns);
    };
    solve(float{});
    solve(double{});
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto mask = batch.get(mask_);
    const auto status = batch.create(status_, mask);
    const ColumnKernel kernel{*variant_ == "pcr" ? ColumnMethod::CyclicReduction : ColumnMethod::Thomas, *blockSize_,
                              mask};
    const auto solve = [&]<class Real>(Real type) {
      const auto bands = batch.get(bands_.of(type));
      const auto solution = batch.create(solution_.of(type), bands);
      if (precisionOf<Real> != model_.precision) return;
      auto systems =
          systemsOf(mask.room, mask.active, bands, batch.get(secondBands_.of(type)), solution.x, status.bad_level);
      copyMaskedColumns(gpu::streamOf(batch), systems, mask);
      for (int step = 0; step < model_.steps; ++step) {
        solveColumnsOnDevice(gpu::streamOf(batch), systems, kernel);
        systems.rightHandSide = solution.x;
      }
    };
    solve(float{});
    solve(double{});
  }
#endif

 private:
  template <class Real>
  BandedSystems<Real> systemsOf(std::size_t columns, const std::uint8_t* mask, const auto& bands, const auto& second,
                                Real* solution, std::int32_t* status) const {
    return {.columns = static_cast<std::int64_t>(columns),
            .levels = model_.levels,
            .secondLower = model_.isPentadiagonal ? second.second_lower : nullptr,
            .lower = bands.lower,
            .diagonal = bands.diagonal,
            .upper = bands.upper,
            .secondUpper = model_.isPentadiagonal ? second.second_upper : nullptr,
            .bandStrides = ColumnStrides::levelFastest(model_.levels),
            .rightHandSide = bands.right_hand_side,
            .solution = solution,
            .vectorStrides = ColumnStrides::levelFastest(model_.levels),
            .mask = mask,
            .status = status};
  }

  Conditions<ColumnModel> modelInput_{this, "model", "The shape of the systems"};
  Input<ColumnMask> mask_{this, "systems", "A source of columns"};
  ByPrecision<Input<Bands32>, Input<Bands64>> bands_{{this, "systems", "The same"}, {this, "systems", "The same"}};
  ByPrecision<Input<SecondBands32>, Input<SecondBands64>> secondBands_{{this, "systems", "The same"},
                                                                       {this, "systems", "The same"}};
  ByPrecision<Output<Solution32>, Output<Solution64>> solution_{
      {this, "solution32", "A masked column has its right-hand side, and one with a bad pivot NaN"},
      {this, "solution64", "The same in float64"}};
  Output<ColumnStatus> status_{this, "status", "0, or the level, from 1, of a column's first bad pivot"};
  Parameter<std::string> variant_{this, "variant", "thomas", "The GPU's kernel; pcr is parallel cyclic reduction",
                                  Choices{"thomas", "pcr"}};
  Parameter<int> blockSize_{this, "block_size", 0, "Threads in a block, a multiple of 32; 0 chooses",
                            Range{0, largestBlockSize}};
  ColumnModel model_{};
};
PENSTOCK_REGISTER(ColumnSolver, "Solves a tridiagonal or pentadiagonal system for each column of an atmosphere");

}  // namespace
}  // namespace penstock::linalg
