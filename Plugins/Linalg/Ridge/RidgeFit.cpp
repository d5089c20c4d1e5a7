#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <utility>

#include "Framework/Fold.h"
#include "Plugins/Linalg/Arrays/Npy.h"
#include "Plugins/Linalg/Ridge/Products.h"
#include "Plugins/Linalg/Ridge/RidgeBlock.h"

namespace penstock::linalg {
namespace {

double rootMeanSquareOf(const std::vector<double>& values, const std::vector<double>& less = {}) {
  double sum = 0;
  for (std::size_t index = 0; index < values.size(); ++index)
    sum += std::pow(values[index] - (less.empty() ? 0 : less[index]), 2);
  return std::sqrt(sum / values.size());
}

// Adds up each pass in the order of its blocks, and advances the iteration after the last of them.
class RidgeFit : public Fold<RidgeState> {
 public:
  void prepare(Setup& setup) override {
    constexpr std::uint32_t mostCheckedCentres = 10000;
    const KernelShape shape = setup.get(shape_).front();
    if (*tolerance_ > 0 && shape.centres > mostCheckedCentres) {
      throw UsageError(fmt::format("the direct solve is for at most {} centres; set tolerance = 0 to leave it out",
                                   mostCheckedCentres));
    }
    resources_ = {chosenDevices(setup, *this)};
    if (resources_.memoryCap) *resources_.memoryCap /= 2;  // the rest is for the events
    if (!coefficientsPath_->empty()) coefficientsFile_.emplace(*coefficientsPath_);
    if (!centresPath_->empty()) centresFile_.emplace(*centresPath_);
    if (!predictionsPath_->empty()) predictionsFile_.emplace(*predictionsPath_);
  }

  bool blocks() const override { return true; }
  bool allowsShards() const override { return false; }

 private:
  RidgeState begin(EventRange /*pass*/, const Event& first) override {
    problem_ = first.get(block_).problem;
    RidgeState state{previous() ? previous()->iteration : RidgeIteration(problem_)};
    state.sum.resize(state.iteration.weights().size());
    state.isFinished = state.iteration.predicts();
    if (state.isFinished && !state.iteration.hasConverged()) {
      first.warn("conjugate gradients stopped short of source.max_residual; raise source.iterations or source.penalty");
    }
    return state;
  }

  void add(RidgeState& state, const Event& event) override {
    const auto sums = event.get(state.isFinished ? fitted_ : projected_);
    if (state.isFinished) return void(predictions_.insert(predictions_.end(), sums.value, sums.value + sums.size));
    for (std::size_t index = 0; index < sums.size; ++index) state.sum[index] += sums.value[index];
  }

  void end(RidgeState& state, EventRange /*pass*/) override {
    if (state.isFinished) return;
    if (!preconditioner_) preconditioner_.emplace(*problem_, resources_);
    state.iteration.finishPass(state.sum, *preconditioner_);
  }

  bool isLast(const RidgeState& state) const override { return state.isFinished; }

  void conclude(Results& results) override {
    if (!previous() || !previous()->isFinished)
      throw Error("the job ended before its last pass; run all events, and lower `iterations` to stop sooner");
    finished_ = &previous()->iteration;
    const RidgeProblem& problem = *problem_;
    results.add("iterations",
                fmt::format("{}, to a residual of {:.1e}", finished_->iterations(), finished_->residual()));
    if (problem.queries.storage == problem.points.storage) {
      const std::vector<double> targets = rowsOf(problem.targets.view, 0, problem.targets.view.rows);
      results.add("rms error of the fit", fmt::format("{:.4g}", rootMeanSquareOf(predictions_, targets)));
    }
    if (*tolerance_ > 0)
      results.add("difference from a direct solve", fmt::format("{:.1e}", checkedDifference(problem)));

    if (coefficientsFile_) writeNpy(*coefficientsFile_, likeTargets(finished_->weights(), problem.targets));
    if (centresFile_) writeNpy(*centresFile_, problem.centres);
    if (predictionsFile_) writeNpy(*predictionsFile_, likeTargets(predictions_, problem.targets));
    for (const auto step : {&OutputFile::close, &OutputFile::commit}) {
      for (std::optional<OutputFile>* file : {&coefficientsFile_, &centresFile_, &predictionsFile_}) {
        if (*file) (**file.*step)();
      }
    }
  }

  // The coefficients themselves are ill conditioned, so the predictions are compared, on the scale of the targets.
  double checkedDifference(const RidgeProblem& problem) const {
    const double scale = rootMeanSquareOf(rowsOf(problem.targets.view, 0, problem.targets.view.rows));
    const double difference = rootMeanSquareOf(predictions_, predictDirectly(problem)) / (scale > 0 ? scale : 1);
    if (difference <= *tolerance_) return difference;
    const char* advice = finished_->hasConverged() ? "lower source.max_residual" : "raise source.iterations";
    throw Error(
        fmt::format("the predictions differ from those of a direct solve by {:.1e} of the targets' size, and the "
                    "tolerance is {:.1e}. After {} iterations the residual was {:.1e}; {}, or raise source.penalty{}",
                    difference, *tolerance_, finished_->iterations(), finished_->residual(), advice,
                    problem.precision() == Precision::Float32 ? ", or use float64" : ""));
  }

  static Array likeTargets(const std::vector<double>& values, const Array& targets) {
    const std::int64_t columns = targets.view.columns;
    Array array = Array::zeros(values.size() / columns, columns, Order::ByRow, targets.view.precision);
    array.isVector = targets.isVector;
    for (std::size_t index = 0; index < values.size(); ++index)
      setEntry(array.view, index / columns, index % columns, values[index]);
    return array;
  }

  Conditions<KernelShape> shape_{this, "shape", "The sizes"};
  Input<RidgeBlock> block_{this, "block", "A RidgeRows source"};
  Input<KernelSums> fitted_{this, "fitted", "That output of a GaussianKernel"};
  Input<KernelSums> projected_{this, "projected", "Its other output"};
  Parameter<double> tolerance_{
      this, "tolerance", 1e-3,
      "Largest rms difference from a direct solve's predictions, over the targets' rms; 0 for no check", Range{0, 1}};
  Parameter<std::filesystem::path> coefficientsPath_{
      this, "coefficients_path", {}, "A .npy file to write, with a row for each centre"};
  Parameter<std::filesystem::path> centresPath_{this, "centres_path", {}, "One for the centres"};
  Parameter<std::filesystem::path> predictionsPath_{this, "predictions_path", {}, "One with a row for each query"};
  std::optional<OutputFile> coefficientsFile_;
  std::optional<OutputFile> centresFile_;
  std::optional<OutputFile> predictionsFile_;
  Resources resources_;
  std::shared_ptr<const RidgeProblem> problem_;
  std::optional<Preconditioner>
      preconditioner_;  // built after the first pass, so that other faults show before its cost
  std::vector<double> predictions_;
  const RidgeIteration* finished_ = nullptr;
};
PENSTOCK_REGISTER(RidgeFit,
                  "Takes the steps of conjugate gradients, checks the result, and writes coefficients and predictions");

}  // namespace
}  // namespace penstock::linalg
