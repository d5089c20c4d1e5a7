#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "Framework/Module.h"
#include "Plugins/Linalg/Arrays/Npy.h"
#include "Plugins/Linalg/Ridge/Products.h"
#include "Plugins/Linalg/Ridge/RidgeBlock.h"

namespace penstock::linalg {
namespace {

Array readFinite(const std::filesystem::path& path) {
  const NpyFile file(path);
  Array array = file.array();
  if (array.view.empty()) file.refuse("at least one row and one column");
  const auto bad = findNonFinite(array.view);
  if (!bad) return array;
  throw Error(fmt::format("{} has NaN or an infinity in row {}, column {}, counting from 0", array.name, bad->first,
                          bad->second));
}

// Each pass over the rows is a run and a group, whose version of the conditions holds the weights.
class RidgeRows : public Source {
 public:
  void check() const override {
    if (pointsPath_->empty() != targetsPath_->empty()) {
      throw UsageError("give both points_file and targets_file, or neither to have data generated");
    }
  }

  void prepare(Setup& setup) override {
    problem_ = std::make_shared<RidgeProblem>(makeProblem());
    const RidgeProblem& problem = *problem_;
    const auto narrow = [](std::int64_t size) { return static_cast<std::uint32_t>(size); };
    const MatrixView centres = problem.centres.view;
    const std::int64_t targets = problem.targets.view.columns;
    constexpr std::int64_t mostWords = std::int64_t{1} << 30;
    if (centres.columns + targets > mostWords / *blockRows_ || targets > mostWords / centres.rows) {
      throw Error("a block of rows, and the coefficients, may have 2^30 numbers each; lower rows_per_event or centres");
    }
    setup.publish(shape_, {{narrow(centres.columns), narrow(targets), narrow(centres.rows), problem.exponentScale(),
                            problem.precision()}});
    setup.publish(centres_, recordsOf<CentreCoordinate>(rowsOf(centres, 0, centres.rows)));
    blocks_ = std::max(blocksOf(problem.points), blocksOf(problem.queries));
  }

  // The fold ends the job sooner if it converges.
  std::uint64_t size() const override { return passes() * blocks_; }
  EventId id(std::uint64_t number) const override { return {number / blocks_ + 1, number % blocks_}; }
  std::uint64_t groupEnd(std::uint64_t number) const override { return id(number).run * blocks_; }

  std::vector<Interval> intervals() const override {
    std::vector<Interval> runs;
    for (std::uint64_t run = 1; run <= passes(); ++run) runs.push_back({{run, 0}, {run, endless}});
    return runs;
  }

  void load(std::size_t pass, Setup& setup) const override {
    const std::shared_ptr<const RidgeState> before = setup.get(folded_);
    if (pass > 0 && !before) {
      throw Error(
          fmt::format("pass {} needs the result of the one before. The job must have a RidgeFit output, and run "
                      "all events; to validate or warm up, use at most {} events",
                      pass, blocks_));
    }
    const RidgeIteration iteration = before ? before->iteration : RidgeIteration(problem_);
    setup.publish(weights_, recordsOf<CentreWeight>(iteration.weights()));
    setup.publish(passOutput_, {{iteration.predicts()}});
  }

  void produce(Event& event) const override {
    const std::uint64_t pass = event.id().run - 1;
    const MatrixView& points = (event.get(pass_).front().predicts ? problem_->queries : problem_->points).view;
    const auto first = static_cast<std::int64_t>(event.id().event) * *blockRows_;
    event.put(block_, {problem_});
    const MatrixView& targets = problem_->targets.view;
    auto& rows = event.create(
        rows_, std::clamp<std::int64_t>(points.rows - first, 0, *blockRows_) * (points.columns + targets.columns));
    for (std::int64_t row = first, out = 0; std::cmp_less(out, rows.size); ++row) {
      for (std::int64_t column = 0; column < points.columns; ++column) rows.value[out++] = entryOf(points, row, column);
      for (std::int64_t column = 0; column < targets.columns; ++column)
        rows.value[out++] = pass == 0 ? entryOf(targets, row, column) : 0;
    }
  }

 private:
  template <class Record>
  static std::vector<Record> recordsOf(const std::vector<double>& values) {
    std::vector<Record> records;
    records.reserve(values.size());
    for (const double value : values) records.push_back({value});
    return records;
  }

  std::uint64_t passes() const { return *iterations_ + 2; }
  std::uint64_t blocksOf(const Array& points) const { return (points.view.rows + *blockRows_ - 1) / *blockRows_; }

  RidgeProblem makeProblem() const {
    RidgeProblem problem;
    problem.sigma = *sigma_;
    problem.penalty = *penalty_;
    problem.mostIterations = *iterations_;
    problem.wantedResidual = *residual_;
    const auto readMatching = [&](const std::filesystem::path& path, bool matchesRows) {
      Array array = readFinite(path);
      const MatrixView& points = problem.points.view;
      if (array.view.precision == points.precision &&
          (matchesRows ? array.view.rows == points.rows : array.view.columns == points.columns)) {
        return array;
      }
      throw Error(fmt::format("{} must have {} {} of {}, as the points have, but it has the shape {} and is {}",
                              array.name, matchesRows ? points.rows : points.columns, matchesRows ? "rows" : "columns",
                              nameOf(points.precision), array.shape(), nameOf(array.view.precision)));
    };
    if (pointsPath_->empty()) {
      generateData(problem, *generatedRows_, *generatedFeatures_,
                   *generatedPrecision_ == "float32" ? Precision::Float32 : Precision::Float64, *seed_);
    } else {
      problem.points = readFinite(*pointsPath_);
      problem.targets = readMatching(*targetsPath_, true);
    }
    problem.queries = queriesPath_->empty() ? problem.points : readMatching(*queriesPath_, false);
    problem.centres = centresPath_->empty()
                          ? sampleRows(problem.points, std::min(*centreCount_, problem.points.view.rows), *seed_)
                          : readMatching(*centresPath_, false);
    return problem;
  }

  using Path = Parameter<std::filesystem::path>;
  Path pointsPath_{this, "points_file", {}, "A .npy file with a row for each point; by default data is generated"};
  Path targetsPath_{this, "targets_file", {}, "A vector, or a matrix with a column for each target"};
  Path queriesPath_{this, "queries_file", {}, "The points to predict at; by default those of the fit"};
  Path centresPath_{this, "centres_file", {}, "The centres; by default they are drawn from the points"};
  Parameter<std::int64_t> centreCount_{this, "centre_count", 500, "How many to draw, if there are that many points",
                                       Range{1, 1e7}};
  Parameter<double> sigma_{this, "sigma", 1, "The kernel is exp(-distance^2 / (2 sigma^2))", Range{1e-15, 1e15}};
  Parameter<double> penalty_{this, "penalty", 1e-4, "The ridge penalty, lambda", Range{0, 1e15}};
  Parameter<int> iterations_{this, "iterations", 40, "The most steps of conjugate gradients", Range{1, 10000}};
  Parameter<double> residual_{this, "max_residual", 1e-5, "Stop once the residual has fallen to this share",
                              Range{0, 1}};
  Parameter<std::int64_t> blockRows_{this, "rows_per_event", 4096, "The points of one event", Range{1, 1 << 24}};
  Parameter<std::int64_t> seed_{this, "seed", 1, "For the centres, and for generated data", Range{0}};
  Parameter<std::int64_t> generatedRows_{this, "generated_rows", 10000, "Points to generate", Range{1, 1e10}};
  Parameter<std::int64_t> generatedFeatures_{this, "generated_features", 4, "Their dimension", Range{1, 10000}};
  Parameter<std::string> generatedPrecision_{this, "generated_precision", "float32", "Their type",
                                             Choices{"float32", "float64"}};
  ConditionsOutput<KernelShape> shape_{this, "shape", "The sizes, and the kernel's width"};
  ConditionsOutput<CentreCoordinate> centres_{this, "centres", "Row after row"};
  ConditionsOutput<CentreWeight> weights_{this, "weights", "Of one pass"};
  ConditionsOutput<RidgePass> passOutput_{this, "pass", "What one pass does"};
  Conditions<RidgePass> pass_{this, "pass", "The same"};
  Folded<RidgeState> folded_{this};
  Output<PointRows> rows_{this, "rows", "A block of points"};
  Output<RidgeBlock> block_{this, "block", "What it is a part of"};
  std::shared_ptr<const RidgeProblem> problem_;
  std::uint64_t blocks_ = 0;
};
PENSTOCK_REGISTER(RidgeRows, "Streams blocks of points for each pass of kernel ridge regression");

}  // namespace
}  // namespace penstock::linalg
