#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <utility>

#include "Framework/Module.h"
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
class RidgeFit : public Sink {
 public:
  void prepare(Setup& setup) override {
    constexpr std::uint32_t mostCheckedCentres = 10000;
    const KernelShape shape = setup.get(shape_).front();
    if (*tolerance_ > 0 && shape.centres > mostCheckedCentres) {
      throw UsageError(fmt::format("the direct solve is for at most {} centres; set tolerance = 0 to leave it out",
                                   mostCheckedCentres));
    }
    sum_.resize(std::size_t{shape.centres} * shape.targets);
    const auto open = [&](std::optional<OutputFile>& file, const std::filesystem::path& path) {
      if (path.empty()) return;
      setup.job().refuseToReplace(path);
      file.emplace(path);
    };
    open(coefficientsFile_, *coefficientsPath_);
    open(centresFile_, *centresPath_);
    open(predictionsFile_, *predictionsPath_);
  }

  bool blocks() const override { return true; }

  void consume(const Event& event) override {
    if (event.number() != nextEvent_++) throw Error("the fit needs every event, in one process; none may be left out");
    const RidgeBlock& block = event.get(block_);
    if (block.isPrediction) {
      const auto fitted = event.get(fitted_);
      predictions_.insert(predictions_.end(), fitted.value, fitted.value + fitted.size);
      if (block.endsPass) finished_ = block.iteration;
      if (block.endsPass && !finished_->hasConverged()) {
        event.warn(
            "conjugate gradients stopped short of source.max_residual; raise source.iterations or source.penalty");
      }
      return;
    }
    const auto projected = event.get(projected_);
    for (std::size_t index = 0; index < sum_.size(); ++index) sum_[index] += projected.value[index];
    if (block.endsPass) block.iteration->finishPass(std::exchange(sum_, std::vector<double>(sum_.size())));
  }

  void finish(Results& results) override {
    if (!finished_)
      throw Error("the job ended before its last pass; run all events, and lower `iterations` to stop sooner");
    const RidgeProblem& problem = finished_->problem();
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

 private:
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
  std::uint64_t nextEvent_ = 0;
  std::vector<double> sum_;
  std::vector<double> predictions_;
  std::shared_ptr<const RidgeIteration> finished_;
};
PENSTOCK_REGISTER(RidgeFit,
                  "Takes the steps of conjugate gradients, checks the result, and writes coefficients and predictions");

}  // namespace
}  // namespace penstock::linalg
