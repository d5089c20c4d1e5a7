#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "Framework/Module.h"
#include "Framework/Text.h"
#include "Framework/WorkQueue.h"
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

// The points may take a quarter of each GPU, which leaves half for the preconditioner.
bool fitsOnDevices(std::size_t bytes, const DeviceChoice& choice) {
  std::size_t room = choice.memoryCap.value_or(~std::size_t{0});
  for (const int index : choice.devices) {
    if (choice.backend != "cpu") room = std::min(room, WorkDevice(choice, index).freeBytes());
  }
  return bytes <= room / 4;
}

// Each pass over the rows is a run and a group, whose version of the conditions holds the weights.
class RidgeRows : public Source {
 public:
  void check() const override {
    if (pointsPath_->empty() != targetsPath_->empty()) {
      throw UsageError("give both points_file and targets_file, or neither to have data generated");
    }
    if (onlyPredicts() && (centresPath_->empty() || queriesPath_->empty() || !pointsPath_->empty())) {
      throw UsageError(
          "coefficients_file only predicts: give centres_file and queries_file with it, and no points_file");
    }
    if (*isExact_ && !centresPath_->empty()) throw UsageError("exact takes the points as centres; drop centres_file");
    if (*residual_ == 0 && *iterations_ == 0) throw UsageError("max_residual = 0 is never reached; set iterations too");
    if (sigmas_->empty()) throw UsageError("sigma is an empty list; give one width, or one for each feature");
  }

  void prepare(Setup& setup) override {
    problem_ = std::make_shared<RidgeProblem>(makeProblem(setup.job()));
    const RidgeProblem& problem = *problem_;
    const MatrixView centres = problem.centres.view;
    const std::int64_t targets = problem.targets.view.columns;
    const std::int64_t rows = std::max(problem.points.view.rows, problem.queries.view.rows);
    blockRows_ = *wantedBlockRows_ > 0 ? *wantedBlockRows_ : chooseBlockRows(rows, centres.columns + targets);
    constexpr std::int64_t mostWords = std::int64_t{1} << 30;
    if (centres.columns + targets > mostWords / blockRows_ || targets > mostWords / centres.rows) {
      throw Error("a block of rows, and the coefficients, may have 2^30 numbers each; lower rows_per_event or centres");
    }
    blocks_ = (rows + blockRows_ - 1) / blockRows_ + 1;
    keepsPoints_ = !onlyPredicts() && fitsOnDevices(problem.points.bytes(), chosenDevices(setup, *this));
    setup.publish(shape_, {{centres.columns, targets, centres.rows, problem.queries.view.rows, problem.precision(),
                            problem.task}});
    setup.publish(scales_, problem.scales);
    setup.lend(centres_, recordsOf<CentreCoordinate>(problem.centreRows), problem_);
    setup.lend(points_, {problem.points.view.as<PointByte>(), keepsPoints_ ? problem.points.bytes() : 0}, problem_);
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
    const auto state = before ? before : std::make_shared<RidgeState>(RidgeState{RidgeIteration(problem_)});
    setup.lend(weights_, recordsOf<CentreWeight>(state->iteration.weights()), state);
    setup.publish(passOutput_, {state->iteration.pass()});
  }

  void produce(Event& event) const override {
    const auto first = static_cast<std::int64_t>(event.id().event) * blockRows_;
    const RidgeBlock block = blockAt(first, event.id().event + 1 == blocks_, event.get(pass_).front());
    double* sent = event.create(rows_, block.sentValues()).value;
    const MatrixView& targets = problem_->targets.view;
    for (std::int64_t row = 0; block.hasOffsets() && row < block.points.rows; ++row) {
      for (std::int64_t column = 0; column < targets.columns; ++column)
        *sent++ = -entryOf(targets, first + row, column) / problem_->targetSizes[column];
    }
    for (std::int64_t row = 0; block.home == RidgeBlock::Home::Streamed && row < block.points.rows; ++row) {
      for (std::int64_t column = 0; column < block.points.columns; ++column)
        *sent++ = entryOf(block.points, row, column);
    }
    event.put(block_, block);
  }

 private:
  template <class Record>
  static std::span<const Record> recordsOf(const std::vector<double>& values) {
    return {reinterpret_cast<const Record*>(values.data()), values.size()};
  }

  // Enough events for all threads, each of which keeps a GPU busy. The sizes alone decide, since it changes the
  // rounding.
  static std::int64_t chooseBlockRows(std::int64_t rows, std::int64_t rowWords) {
    constexpr std::int64_t least = 4096;
    constexpr std::int64_t wantedBlocks = 16;
    constexpr std::int64_t mostWords = std::int64_t{1} << 21;
    return std::max<std::int64_t>(1, std::min(rows / wantedBlocks, mostWords / rowWords) / least) * least;
  }

  bool onlyPredicts() const { return !coefficientsPath_->empty(); }
  // At worst each step is checked.
  std::uint64_t passes() const { return onlyPredicts() ? 1 : 2 * problem_->mostIterations + 2; }

  RidgeBlock blockAt(std::int64_t first, bool isOfCentres, RidgePass pass) const {
    if (isOfCentres) {
      const bool isNeeded = pass.kind == RidgePass::Kind::Step || pass.kind == RidgePass::Kind::Check;
      const MatrixView& centres = problem_->centres.view;
      return {problem_, pass, RidgeBlock::Home::Centres,
              centres.block(0, 0, isNeeded ? centres.rows : 0, centres.columns)};
    }
    const MatrixView& all = (pass.kind == RidgePass::Kind::Predict ? problem_->queries : problem_->points).view;
    const bool isKept = keepsPoints_ && all.data == problem_->points.view.data;
    return {problem_, pass, isKept ? RidgeBlock::Home::Kept : RidgeBlock::Home::Streamed,
            all.block(std::min(first, all.rows), 0, blockRows_, all.columns)};
  }

  RidgeProblem makeProblem(const JobInfo& job) {
    RidgeProblem problem;
    problem.task = onlyPredicts() ? RidgeTask::Predict : *isExact_ ? RidgeTask::Solve : RidgeTask::Iterate;
    problem.penalty = *penalty_;
    problem.mayStopShort = *iterations_ > 0;
    problem.mostIterations = problem.mayStopShort ? *iterations_ : *patience_;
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
    if (onlyPredicts()) {
      problem.points = readFinite(*queriesPath_);
      problem.targets = readFinite(*coefficientsPath_);
    } else if (pointsPath_->empty()) {
      const Precision precision = *generatedPrecision_ == "float32" ? Precision::Float32 : Precision::Float64;
      reservations_.push_back(job.reserveMemory(*generatedRows_ * (*generatedFeatures_ + 1) * wordBytes(precision),
                                                "the generated points"));
      generateData(problem, *generatedRows_, *generatedFeatures_, precision, *seed_);
    } else {
      problem.points = readFinite(*pointsPath_);
      problem.targets = readMatching(*targetsPath_, true);
    }
    problem.queries = queriesPath_->empty() || onlyPredicts() ? problem.points : readMatching(*queriesPath_, false);
    if (*isExact_ && problem.precision() != Precision::Float64) throw UsageError("exact needs data in float64");
    const std::int64_t drawn = *isExact_ ? problem.points.view.rows : std::min(*centreCount_, problem.points.view.rows);
    problem.centres =
        centresPath_->empty() ? sampleRows(problem.points, drawn, *seed_) : readMatching(*centresPath_, false);
    if (onlyPredicts() && problem.targets.view.rows != problem.centres.view.rows) {
      throw Error(fmt::format("{} must have a row for each of the {}, but it has the shape {}", problem.targets.name,
                              counted(problem.centres.view.rows, "centre"), problem.targets.shape()));
    }
    const std::size_t features = problem.points.view.columns;
    if (sigmas_->size() != 1 && sigmas_->size() != features) {
      throw UsageError(
          fmt::format("sigma has {} widths, and the points have {}; give one width, or one for each feature",
                      sigmas_->size(), counted(features, "feature")));
    }
    reservations_.push_back(job.reserveMemory(3 * problem.centres.bytes(), "the centres"));
    problem.derive(sigmas_->size() == features ? *sigmas_ : std::vector(features, sigmas_->front()));
    return problem;
  }

  using Path = Parameter<std::filesystem::path>;
  Path pointsPath_{this, "points_file", {}, "A .npy file with a row for each point; by default data is generated"};
  Path targetsPath_{this, "targets_file", {}, "A vector, or a matrix with a column for each target"};
  Path queriesPath_{this, "queries_file", {}, "The points to predict at; by default those of the fit"};
  Path centresPath_{this, "centres_file", {}, "The centres; by default they are drawn from the points"};
  Path coefficientsPath_{this, "coefficients_file", {}, "Those of an earlier fit, to predict with and fit nothing"};
  Parameter<std::int64_t> centreCount_{this, "centre_count", 500, "How many to draw, if there are that many points",
                                       Range{1, 1e7}};
  Parameter<bool> isExact_{this, "exact", false, "Take all points as centres, and solve directly; for float64"};
  Parameter<std::vector<double>> sigmas_{
      this,
      "sigma",
      {1},
      "The kernel is exp(-|(x - c) / sigma|^2 / 2): one width, or one for each feature",
      Range{1e-15, 1e15}};
  Parameter<double> penalty_{this, "penalty", 1e-4, "The ridge penalty, lambda", Range{0, 1e15}};
  Parameter<int> iterations_{this, "iterations", 0,
                             "Stop after this many steps even short of max_residual; 0 insists on it", Range{0, 10000}};
  Parameter<int> patience_{this, "patience", 1000, "With iterations = 0, the steps after which the job fails",
                           Range{1, 10000}};
  Parameter<double> residual_{this, "max_residual", 1e-5, "Stop once the true residual has fallen to this share",
                              Range{0, 1}};
  Parameter<std::int64_t> wantedBlockRows_{this, "rows_per_event", 0,
                                           "The points of one event; 0 lets their number choose", Range{0, 1 << 24}};
  Parameter<std::int64_t> seed_{this, "seed", 1, "For the centres, and for generated data", Range{0}};
  Parameter<std::int64_t> generatedRows_{this, "generated_rows", 10000, "Points to generate", Range{1, 1e10}};
  Parameter<std::int64_t> generatedFeatures_{this, "generated_features", 4, "Their dimension", Range{1, 10000}};
  Parameter<std::string> generatedPrecision_{this, "generated_precision", "float32", "Their type",
                                             Choices{"float32", "float64"}};
  ConditionsOutput<KernelShape> shape_{this, "shape", "The sizes"};
  ConditionsOutput<FeatureScale> scales_{this, "scales", "The kernel's widths"};
  ConditionsOutput<PointByte> points_{this, "points", "Their bytes, if they fit on the GPU"};
  ConditionsOutput<CentreCoordinate> centres_{this, "centres", "Row after row"};
  ConditionsOutput<CentreWeight> weights_{this, "weights", "Of one pass"};
  ConditionsOutput<RidgePass> passOutput_{this, "pass", "What one pass does"};
  Conditions<RidgePass> pass_{this, "pass", "The same"};
  Folded<RidgeState> folded_{this};
  Output<PointRows> rows_{this, "rows", "Its targets, and its points unless they stay on the GPU"};
  Output<RidgeBlock> block_{this, "block", "A block of points"};
  std::shared_ptr<const RidgeProblem> problem_;
  std::vector<std::shared_ptr<void>> reservations_;
  bool keepsPoints_ = false;
  std::int64_t blockRows_ = 0;
  std::uint64_t blocks_ = 0;  // in a pass, with the centres'
};
PENSTOCK_REGISTER(RidgeRows, "Streams blocks of points for each pass of kernel ridge regression");

}  // namespace
}  // namespace penstock::linalg
