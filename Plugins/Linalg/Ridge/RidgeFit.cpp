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

// Over all rows, each target in its own units.
double rootMeanSquareOf(const std::vector<double>& values, const std::vector<double>& less,
                        const std::vector<double>& units) {
  double sum = 0;
  for (std::size_t index = 0; index < values.size(); ++index)
    sum += std::pow((values[index] - less[index]) / units[index % units.size()], 2);
  return std::sqrt(sum / static_cast<double>(values.size()));
}

// Adds up each pass in the order of its blocks, and advances the iteration after the last of them.
class RidgeFit : public Fold<RidgeState> {
 public:
  void prepare(Setup& setup) override {
    constexpr std::int64_t mostCheckedCentres = 10000;
    const KernelShape shape = setup.get(shape_).front();
    if (*tolerance_ > 0 && shape.task == RidgeTask::Predict)
      throw UsageError("a job that only predicts has no fit to check; set tolerance = 0");
    if (*tolerance_ > 0 && shape.centres > mostCheckedCentres) {
      throw UsageError(fmt::format("the direct solve is for at most {} centres; set tolerance = 0 to leave it out",
                                   mostCheckedCentres));
    }
    try {
      // The states of two passes, with the step's own vectors; the predictions, as they gather and as they are written.
      constexpr std::int64_t vectorsOfCentres = 12;
      const std::int64_t words = (vectorsOfCentres * shape.centres + 2 * shape.queries) * shape.targets +
                                 (*tolerance_ > 0 ? 2 * shape.centres * shape.centres : 0);
      reservation_ = setup.job().reserveMemory(words * sizeof(double), "the coefficients and predictions");
      requireHostMemory(words * sizeof(double));
      predictions_.reserve(shape.queries * shape.targets);
      if (shape.task != RidgeTask::Predict)
        preconditioner_ = std::make_unique<Preconditioner>(shape, Resources{chosenDevices(setup, *this)}, setup.job());
    } catch (const Error& error) {
      throw Error(fmt::format("cannot make a fit with {} centres: {}", shape.centres, error.what()));
    }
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
      if (!problem_->mayStopShort) {
        throw Error(fmt::format(
            "after {} iterations the residual is {:.1e}, above source.max_residual; raise source.penalty, subtract "
            "the targets' mean, or set source.iterations to take the fit as it is after that many",
            state.iteration.iterations(), state.iteration.residual()));
      }
      first.warn("conjugate gradients stopped short of source.max_residual; raise source.iterations or source.penalty");
    }
    return state;
  }

  void add(RidgeState& state, const Event& event) override {
    const auto fitted = event.get(fitted_);
    if (state.isFinished)
      return void(predictions_.insert(predictions_.end(), fitted.value, fitted.value + fitted.size));
    if (event.get(block_).home == RidgeBlock::Home::Centres) {
      for (std::size_t index = 0; index < fitted.size; ++index)
        state.sum[index] +=
            problem_->penalty * (fitted.value[index] + problem_->jitter() * state.iteration.weights()[index]);
    }
    const auto projected = event.get(projected_);
    const double share = 1 / static_cast<double>(problem_->points.view.rows);
    for (std::size_t index = 0; index < projected.size; ++index) state.sum[index] += share * projected.value[index];
  }

  void end(RidgeState& state, EventRange /*pass*/) override {
    if (state.isFinished) return;
    // After the first pass, so that other faults show before its cost.
    if (!previous()) preconditioner_->factorise(*problem_);
    state.iteration.finishPass(state.sum, *preconditioner_);
  }

  bool isLast(const RidgeState& state) const override { return state.isFinished; }

  void conclude(Results& results) override {
    if (!previous() || !previous()->isFinished)
      throw Error("the job ended before its last pass; run all events, and lower `iterations` to stop sooner");
    preconditioner_.reset();
    const RidgeIteration& iteration = previous()->iteration;
    const RidgeProblem& problem = *problem_;
    std::vector<double> weights = iteration.weights();
    // They may cancel so heavily that in float32 they would not give the predictions.
    const Array coefficients = restoreUnits(weights, Precision::Float64);
    const Array predictions = restoreUnits(predictions_, problem.precision());
    if (problem.task == RidgeTask::Iterate) {
      results.add("iterations",
                  fmt::format("{}, to a residual of {:.1e}", iteration.iterations(), iteration.residual()));
    }
    if (problem.task != RidgeTask::Predict && problem.queries.storage == problem.points.storage) {
      const std::vector<double> targets = rowsOf(problem.targets.view, 0, problem.targets.view.rows);
      results.add("rms error of the fit", fmt::format("{:.4g}", rootMeanSquareOf(predictions_, targets, {1})));
    }
    if (*tolerance_ > 0)
      results.add("difference from a direct solve", fmt::format("{:.1e}", checkedDifference(iteration)));

    if (coefficientsFile_) writeNpy(*coefficientsFile_, coefficients);
    if (centresFile_) writeNpy(*centresFile_, problem.centres);
    if (predictionsFile_) writeNpy(*predictionsFile_, predictions);
    for (const auto step : {&OutputFile::close, &OutputFile::commit}) {
      for (std::optional<OutputFile>* file : {&coefficientsFile_, &centresFile_, &predictionsFile_}) {
        if (*file) (**file.*step)();
      }
    }
  }

  // The coefficients themselves are ill conditioned, so the predictions are compared, on the scale of the targets.
  double checkedDifference(const RidgeIteration& iteration) const {
    const RidgeProblem& problem = *problem_;
    const double difference = rootMeanSquareOf(predictions_, predictDirectly(problem), problem.targetSizes);
    if (difference <= *tolerance_) return difference;
    const char* advice = iteration.hasConverged() ? "lower source.max_residual" : "raise source.iterations";
    throw Error(
        fmt::format("the predictions differ from those of a direct solve by {:.1e} of the targets' size, and the "
                    "tolerance is {:.1e}. After {} iterations the residual was {:.1e}; {}, or raise source.penalty{}",
                    difference, *tolerance_, iteration.iterations(), iteration.residual(), advice,
                    problem.precision() == Precision::Float32 ? ", or use float64" : ""));
  }

  // Puts the values in the targets' units, and returns them in the targets' form too.
  Array restoreUnits(std::vector<double>& values, Precision precision) const {
    const std::int64_t columns = problem_->targets.view.columns;
    const auto rows = static_cast<std::int64_t>(values.size()) / columns;
    Array array = Array::zeros(rows, columns, Order::ByRow, precision);
    array.isVector = problem_->targets.isVector;
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column)
        setEntry(array.view, row, column, values[row * columns + column] *= problem_->targetSizes[column]);
    }
    if (findNonFinite(array.view)) throw Error("the coefficients or predictions overflow; scale the targets down");
    return array;
  }

  Conditions<KernelShape> shape_{this, "shape", "The sizes"};
  Input<RidgeBlock> block_{this, "block", "A RidgeRows source"};
  Input<KernelSums> fitted_{this, "fitted", "That output of a GaussianKernel"};
  Input<KernelSums> projected_{this, "projected", "Its other output"};
  Parameter<double> tolerance_{
      this, "tolerance", 0,
      "Largest rms difference from a direct solve's predictions, over the targets' rms; 0 for no check", Range{0, 1}};
  Parameter<std::filesystem::path> coefficientsPath_{
      this, "coefficients_path", {}, "A .npy file to write, in float64, with a row for each centre"};
  Parameter<std::filesystem::path> centresPath_{this, "centres_path", {}, "One for the centres"};
  Parameter<std::filesystem::path> predictionsPath_{this, "predictions_path", {}, "One with a row for each query"};
  std::optional<OutputFile> coefficientsFile_;
  std::optional<OutputFile> centresFile_;
  std::optional<OutputFile> predictionsFile_;
  std::shared_ptr<void> reservation_;
  std::shared_ptr<const RidgeProblem> problem_;
  std::unique_ptr<Preconditioner> preconditioner_;
  std::vector<double> predictions_;
};
PENSTOCK_REGISTER(RidgeFit,
                  "Takes the steps of conjugate gradients, checks the result, and writes coefficients and predictions");

}  // namespace
}  // namespace penstock::linalg
