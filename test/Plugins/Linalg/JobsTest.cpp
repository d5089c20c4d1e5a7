// jobs/diffusion.toml and jobs/ridge.toml.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "Framework/Error.h"
#include "Framework/Job.h"
#include "Plugins/Linalg/Columns/Products.h"
#include "Plugins/Linalg/Columns/Systems.h"
#include "test/Plugins/Linalg/Files.h"

namespace penstock::linalg {
namespace {

// A planted fault, for three bands in float64: the last column's diagonal is off by `units` of rounding.
class BiasedSolver : public Module {
 public:
  void prepare(Setup& setup) override { model_ = setup.get(modelInput_).front(); }

  void produce(Event& event) const {
    const auto bands = event.get(bands_);
    std::vector<double> diagonal(bands.diagonal, bands.diagonal + bands.size);
    for (double& entry : std::span(diagonal).last(model_.levels)) entry += *units_ * 0x1p-53 * entry;
    double* x = event.create(solution_, bands.size).x;
    std::copy_n(bands.right_hand_side, bands.size, x);
    const auto strides = ColumnStrides::levelFastest(model_.levels);
    const BandedSystems<double> systems{model_.columns, model_.levels, 0,       nullptr, bands.lower, diagonal.data(),
                                        bands.upper,    nullptr,       strides, x,       x,           strides};
    for (int step = 0; step < model_.steps; ++step) solveColumnsOnHost(systems, 0, model_.columns);
    event.create(unusedSolution_, 0);
    event.create(unusedStatus_, 0);
  }

 private:
  Conditions<ColumnModel> modelInput_{this, "model", "The shape"};
  Input<Bands64> bands_{this, "systems", "The source"};
  Output<Solution64> solution_{this, "solution64", "The solution"};
  Output<Solution32> unusedSolution_{this, "solution32", "Empty"};
  Output<ColumnStatus> unusedStatus_{this, "status", "Empty"};
  Parameter<int> units_{this, "units", 0, "The fault"};
  ColumnModel model_{};
};
PENSTOCK_REGISTER(BiasedSolver, "For a test");

class LinalgJobs : public OnBackend {
 protected:
  // The results of its one output, as numbers.
  std::map<std::string, double> run(const std::string& name, const std::vector<std::string>& settings) const {
    JobFile job = JobFile::read(test::sourceDirectory() / "jobs" / name);
    job.setFromText("process.backend", GetParam(), "the test");
    job.setFromText("process.quiet", "true", "the test");
    test::applySettings(job, settings);
    const Summary summary = runJob(job);
    std::map<std::string, double> results;
    for (const auto& [key, text] : summary.modules.back().results) results[key] = std::stod(text);
    return results;
  }

  double decayFactor(std::vector<std::string> settings) const {
    if (GetParam() == "cpu") settings.insert(settings.end(), {"source.columns=50", "source.columns_per_event=16"});
    return run("diffusion.toml", settings).at("factor of the first column");
  }

  void expectFailure(const std::string& name, const std::vector<std::string>& settings, const char* message) const {
    EXPECT_THAT([&] { run(name, settings); }, testing::ThrowsMessage<Error>(testing::HasSubstr(message)));
  }
};
ON_BACKENDS(LinalgJobs, "cpu", "cuda");

// The job itself checks every level of every column.
TEST_P(LinalgJobs, DiffusionDecaysByTheExactFactors) {
  for (const auto& [precision, tolerance] :
       {std::pair{"source.precision=float32", 1e-3}, {"source.precision=float64", 2e-12}}) {
    EXPECT_NEAR(decayFactor({precision}), 0.742324602185, tolerance);
    EXPECT_NEAR(decayFactor({precision, "modules.solver.variant=pcr", "process.batch=3"}), 0.742324602185, tolerance);
    EXPECT_NEAR(decayFactor({precision, "source.hyperdiffusion=0.25"}), 0.742187307564, tolerance);
  }
}

TEST_P(LinalgJobs, DiffusionConvergesToTheDifferentialEquation) {
  const auto gap = [&](const char* levels, const char* timeStep, const char* steps) {
    return decayFactor({"source.precision=float64", "source.columns=3", levels, timeStep, steps}) - 0.742003931174;
  };
  EXPECT_NEAR(gap("source.levels=63", "source.time_step=30", "source.steps=120"), 3.21e-4, 1e-6);
  EXPECT_NEAR(gap("source.levels=126", "source.time_step=7.5", "source.steps=480"), 8.03e-5, 1e-7);
  EXPECT_NEAR(gap("source.levels=252", "source.time_step=1.875", "source.steps=1920"), 2.01e-5, 1e-7);
}

// Each K rounds in its own way, and a plain pentadiagonal solver takes one in a hundred past the limit.
TEST_P(LinalgJobs, DiffusionMeetsItsLimitForEveryDiffusivity) {
  for (const char* precision : {"source.precision=float32", "source.precision=float64"}) {
    for (const char* systems :
         {"modules.solver.variant=thomas", "modules.solver.variant=pcr", "source.hyperdiffusion=0.25"}) {
      if (GetParam() == "cpu" && std::string_view(systems).ends_with("pcr")) continue;
      for (const char* setting : {"source.steps=1", "source.steps=8", "source.diffusivity=29.3", "source.levels=128"}) {
        run("diffusion.toml", {"source.columns=4093", "source.steps=10", precision, systems, setting});
      }
    }
  }
}

TEST_P(LinalgJobs, TheDiffusionCheckFindsAPlantedFault) {
  const auto biased = [](const char* setting, const std::string& units) {
    return std::vector<std::string>{"source.columns=2",
                                    "source.precision=float64",
                                    "process.backend=cpu",
                                    "modules.solver.type=BiasedSolver",
                                    "modules.solver.systems=source",
                                    "modules.solver.units=" + units,
                                    setting};
  };
  const std::array<const char*, 3> cases[] = {{"source.steps=120", "4", "and 1.93e-11 is allowed"},
                                              {"source.steps=1", "12", "and 5.98e-13 is allowed"},
                                              {"source.diffusivity=3000", "12", "and 5.26e-09 is allowed"}};
  for (const auto& [setting, units, message] : cases) {
    run("diffusion.toml", biased(setting, "0"));
    expectFailure("diffusion.toml", biased(setting, units), message);
  }
}

TEST(DenseModules, KeepWithinTheJobsBudgetOnADevice) {
  constexpr std::int64_t n = 200;
  const auto device = emulateWithDelays(1, 0);
  const NpyFolder folder;
  JobFile job = JobFile::parse(R"(
    process = {backend = "emulated", memory = "64KiB", quiet = true}
    source.type = "NpyMatrices"
    modules.factor = {type = "Potrf", matrix = "source.matrix"}
    modules.beside = {type = "Lauum", matrix = "source.matrix"}
    outputs.file = {type = "NpyOutput", array = "factor"}
    outputs.other = {type = "NpyOutput", array = "beside"}
  )",
                               "the test");
  job.set("source.matrix_file", folder.save("a.npy", makeArray(n, n, Order::ByRow, Precision::Float64, exactEntry)),
          "");
  job.set("outputs.file.path", folder.at("l.npy"), "");
  job.set("outputs.other.path", folder.at("w.npy"), "");
  runJob(job);
  EXPECT_EQ(potrfRatio(folder.load("a.npy").view, folder.load("l.npy").view), 0);
  EXPECT_THAT(device->peakBytes.load(), testing::AllOf(testing::Gt(32 << 10), testing::Le(64 << 10)));
}

TEST_P(LinalgJobs, RidgeRegressionFindsTheFunctionBehindItsOwnData) {
  const auto results =
      run("ridge.toml", {"source.generated_rows=1500", "source.generated_features=2", "source.centre_count=100",
                         "source.rows_per_event=400", "process.conditions_versions=3", "outputs.fit.tolerance=1e-3"});
  EXPECT_LT(results.at("difference from a direct solve"), 1e-3);
  EXPECT_NEAR(results.at("rms error of the fit"), 0.2 / std::sqrt(12), 0.01);  // the noise
  EXPECT_LT(results.at("iterations"), 30);
}

TEST_P(LinalgJobs, RidgeCoefficientsSolveTheNormalEquationsAndGiveThePredictions) {
  constexpr int rows = 300, features = 11, centres = 70, queries = 33, targets = 3;
  const NpyFolder folder;
  const Array points = makeArray(rows, features, Order::ByColumn, Precision::Float64, randomEntries(1));
  const Array y = makeArray(rows, targets, Order::ByRow, Precision::Float64,
                            [](auto row, auto target) { return target * randomEntries(2)(row, target); });
  const Array at = makeArray(queries, features, Order::ByRow, Precision::Float64, randomEntries(3));
  run("ridge.toml",
      {"source.points_file=" + folder.save("x.npy", points), "source.targets_file=" + folder.save("y.npy", y),
       "source.queries_file=" + folder.save("q.npy", at), "source.centre_count=70", "source.sigma=0.8",
       "source.penalty=0.01", "source.max_residual=1e-12", "source.rows_per_event=67", "process.batch=2",
       "outputs.fit.tolerance=1e-9", "outputs.fit.coefficients_path=" + folder.at("a.npy"),
       "outputs.fit.centres_path=" + folder.at("c.npy"), "outputs.fit.predictions_path=" + folder.at("p.npy")});
  const Array a = folder.load("a.npy");
  const Array c = folder.load("c.npy");
  const Array predictions = folder.load("p.npy");
  ASSERT_EQ(a.shape() + c.shape() + predictions.shape(), "(70, 3)(70, 11)(33, 3)");

  const auto kernel = [&](const Array& from, int row, int centre) {
    double distance = 0;
    for (int k = 0; k < features; ++k) distance += std::pow(entryOf(from.view, row, k) - entryOf(c.view, centre, k), 2);
    return std::exp(-distance / (2 * 0.8 * 0.8));
  };
  for (int target = 0; target < targets; ++target) {
    const auto predict = [&](const Array& from, int row) {
      double sum = 0;
      for (int centre = 0; centre < centres; ++centre)
        sum += kernel(from, row, centre) * entryOf(a.view, centre, target);
      return sum;
    };
    for (int row = 0; row < queries; ++row)
      EXPECT_NEAR(entryOf(predictions.view, row, target), predict(at, row), 1e-12);
    for (int centre = 0; centre < centres; centre += 23) {
      double gradient = 0.01 * predict(c, centre);
      for (int row = 0; row < rows; ++row) {
        gradient += kernel(points, row, centre) * (predict(points, row) - entryOf(y.view, row, target)) / rows;
      }
      EXPECT_NEAR(gradient, 0, 1e-11);
    }
  }
}

TEST_P(LinalgJobs, RidgePredictsFromStoredCoefficientsWithoutFitting) {
  constexpr int features = 3, centres = 40, queries = 150, targets = 2;
  for (const Precision precision : {Precision::Float32, Precision::Float64}) {
    const NpyFolder folder;
    const Array c = makeArray(centres, features, Order::ByRow, precision, randomEntries(1));
    const Array at = makeArray(queries, features, Order::ByColumn, precision, randomEntries(2));
    const Array a = makeArray(centres, targets, Order::ByColumn, Precision::Float64, randomEntries(3));
    const auto with = [&, centresFile = folder.save("c.npy", c), queriesFile = folder.save("q.npy", at),
                       coefficientsFile = folder.save("a.npy", a)](const std::string& setting) {
      return std::vector{"source.centres_file=" + centresFile, "source.queries_file=" + queriesFile,
                         "source.coefficients_file=" + coefficientsFile, std::string("source.rows_per_event=67"),
                         setting};
    };
    EXPECT_TRUE(run("ridge.toml", with("outputs.fit.predictions_path=" + folder.at("p.npy"))).empty());
    const Array predictions = folder.load("p.npy");
    ASSERT_EQ(predictions.shape(), "(150, 2)");
    for (int index = 0; index < queries * targets; ++index) {
      const int row = index / targets;
      double sum = 0;
      for (int centre = 0; centre < centres; ++centre) {
        double square = 0;
        for (int k = 0; k < features; ++k) square += std::pow(entryOf(at.view, row, k) - entryOf(c.view, centre, k), 2);
        sum += std::exp(-square / 2) * entryOf(a.view, centre, index % targets);
      }
      EXPECT_NEAR(entryOf(predictions.view, row, index % targets), sum, precision == Precision::Float32 ? 1e-6 : 1e-12);
    }
    expectFailure("ridge.toml", with("outputs.fit.tolerance=1e-3"), "no fit to check");
    expectFailure("ridge.toml", with("source.coefficients_file=" + folder.at("q.npy")), "each of the 40 centres");
    expectFailure("ridge.toml", {"source.coefficients_file=" + folder.at("a.npy")},
                  "give centres_file and queries_file");
  }
}

// (K + n penalty) a = y, and the predictions are K a.
TEST_P(LinalgJobs, AnExactRidgeFitSolvesTheWholeSystem) {
  constexpr int rows = 200, targets = 2;
  const NpyFolder folder;
  const Array y = makeArray(rows, targets, Order::ByColumn, Precision::Float64, randomEntries(2));
  const Array points = makeArray(rows, 3, Order::ByRow, Precision::Float64, randomEntries(1));
  run("ridge.toml",
      {"source.points_file=" + folder.save("x.npy", points), "source.targets_file=" + folder.save("y.npy", y),
       "source.exact=true", "source.centre_count=5", "source.penalty=1e-4", "outputs.fit.tolerance=1e-8",
       "outputs.fit.coefficients_path=" + folder.at("a.npy"), "outputs.fit.predictions_path=" + folder.at("p.npy")});
  const Array a = folder.load("a.npy");
  const Array fitted = folder.load("p.npy");
  for (int index = 0; index < rows * targets; ++index) {
    const auto of = [&](const Array& array) { return entryOf(array.view, index / targets, index % targets); };
    EXPECT_NEAR(of(fitted) + rows * 1e-4 * of(a), of(y), 1e-11);
  }
  expectFailure("ridge.toml", {"source.exact=true"}, "exact needs data in float64");
  expectFailure("ridge.toml", {"source.exact=true", "source.centres_file=" + folder.at("x.npy")}, "drop centres_file");
  expectFailure("ridge.toml",
                {"source.exact=true", "source.generated_precision=float64", "source.generated_rows=200",
                 "source.sigma=100", "source.penalty=0"},
                "a larger penalty");
}

TEST_P(LinalgJobs, RidgeRegressionRefusesWhatWouldMislead) {
  const NpyFolder folder;
  const auto small = [&](std::vector<std::string> settings) {
    settings.insert(settings.end(), {"source.generated_rows=300", "source.centre_count=40", "source.rows_per_event=100",
                                     "outputs.fit.coefficients_path=" + folder.at("a.npy")});
    return settings;
  };
  expectFailure("ridge.toml", small({"source.iterations=1", "outputs.fit.tolerance=1e-3"}),
                "differ from those of a direct solve");
  expectFailure("ridge.toml", small({"source.generated_features=1", "source.max_residual=1e-300"}),
                "after 1000 iterations");
  expectFailure("ridge.toml", small({"source.patience=2"}), "after 2 iterations");
  expectFailure("ridge.toml", small({"source.max_residual=0"}), "set iterations too");
  expectFailure("ridge.toml", small({"source.sigma=[1, 2]"}), "sigma has 2 widths, and the points have 4 features");
  expectFailure("ridge.toml", small({"process.events=8"}), "ended before its last pass");
  expectFailure("ridge.toml", small({"process.events=9"}), "the job left out event 9");
  expectFailure("ridge.toml", small({"process.shard=0/2"}), "needs all events in one process");
  expectFailure("ridge.toml", small({"process.only_events=4-7"}), "needs the result of the one before");
  EXPECT_EQ(folder.files(), 0);
  const std::string points =
      "source.points_file=" + folder.save("x.npy", makeArray(5, 5, Order::ByRow, Precision::Float32, signOf));
  const auto targets = [&](std::int64_t rows, const Entries& entries) {
    return "source.targets_file=" + folder.save("y.npy", makeArray(rows, 2, Order::ByRow, Precision::Float32, entries));
  };
  expectFailure("ridge.toml", {points, targets(4, signOf)}, "must have 5 rows of float32");
  expectFailure("ridge.toml", {points, targets(5, onlyLower(signOf))}, "NaN or an infinity in row 0, column 1");
  const Array largest =
      makeArray(5, 1, Order::ByRow, Precision::Float64, [](auto row, auto) { return row % 2 == 1 ? 1e308 : -1e308; });
  const std::string near = folder.save("near.npy", makeArray(5, 5, Order::ByRow, Precision::Float64, randomEntries(1)));
  expectFailure(
      "ridge.toml",
      {"source.points_file=" + near, "source.targets_file=" + folder.save("y.npy", largest), "source.sigma=3"},
      "overflow");
}

TEST_P(LinalgJobs, RidgeRegressionRefusesWhatCannotFitBeforeAnyPass) {
  const NpyFolder folder;
  const std::string centres = folder.save("c.npy", Array::zeros(2000000, 1, Order::ByRow, Precision::Float32));
  expectFailure("ridge.toml", {"source.generated_features=1", "source.centres_file=" + centres},
                "with 2000000 centres: it needs 14.6 TiB");
  expectFailure("ridge.toml", {"source.generated_rows=1000000", "process.memory=8MiB"}, "for the generated points");
  if (GetParam() == "cpu")
    expectFailure("ridge.toml", {"source.centre_count=2000", "process.memory=8MiB"},
                  "with 2000 centres: it needs 15.4 MiB");
}

// Points are uniform in a unit cube, each of whose sides is then stretched, and moved by `shift`.
struct RidgeCase {
  const char* name;
  std::int64_t features;
  double sigma;
  double penalty;
  std::int64_t targets = 1;
  double shift = 0;
  double targetUnit = 1;
  Order order = Order::ByRow;
};

// Between them they take each kind of arithmetic on a GPU, and each number of steps on its tensor cores.
TEST_P(LinalgJobs, RidgeInFloat32ReachesTheDirectSolutionWithASigmaForEachFeature) {
  const RidgeCase cases[] = {{"wide", 28, 2.8, 1e-5},
                             {"large coefficients", 3, 1, 1e-8},
                             {"narrow", 1, 0.01, 1e-5, 5},
                             {"far from zero", 5, 0.5, 1e-5, 2, 1000, 1e-30, Order::ByColumn},
                             {"many features", 70, 3, 1e-4, 1, 0, 1e30},
                             {"many features and targets", 33, 2, 1e-4, 3},
                             {"many targets", 17, 2, 1e-4, 6}};
  for (const RidgeCase& each : cases) {
    SCOPED_TRACE(each.name);
    const std::int64_t rows = GetParam() == "cpu" ? 500 : 5003;
    const std::int64_t centres = GetParam() == "cpu" ? 60 : 1100;
    const auto stretch = [](std::int64_t feature) { return std::pow(10, feature % 3); };
    std::vector<double> sigmas(each.features);
    for (std::int64_t feature = 0; feature < each.features; ++feature) sigmas[feature] = each.sigma * stretch(feature);
    const Array points = makeArray(rows, each.features, each.order, Precision::Float32, [&](auto row, auto feature) {
      const bool isOutlier = row == rows - 1 && feature == 0;
      return isOutlier ? 1e30 : each.shift + stretch(feature) * (0.5 + randomEntries(1)(row, feature));
    });
    const Array targets = makeArray(rows, each.targets, each.order, Precision::Float32, [&](auto row, auto target) {
      double sum = 0.3 * randomEntries(2)(row, target);
      for (std::int64_t k = 0; k < each.features; ++k) sum += std::sin(target + 3 * randomEntries(1)(row, k));
      return each.targetUnit * sum;
    });
    const NpyFolder folder;
    run("ridge.toml",
        {"source.points_file=" + folder.save("x.npy", points), "source.targets_file=" + folder.save("y.npy", targets),
         "source.centres_file=" + folder.save("c.npy", makeArray(centres, each.features, Order::ByRow,
                                                                 Precision::Float32, entriesOf(points.view))),
         fmt::format("source.sigma=[{}]", fmt::join(sigmas, ", ")), fmt::format("source.penalty={}", each.penalty),
         "source.rows_per_event=2100", "process.batch=2", "outputs.fit.tolerance=3e-4",
         "outputs.fit.coefficients_path=" + folder.at("a.npy"), "outputs.fit.predictions_path=" + folder.at("p.npy")});

    // The job's direct solve shares its kernel, so that is checked here.
    const Array a = folder.load("a.npy");
    double predicted = 0;
    for (std::int64_t centre = 0; centre < centres; ++centre) {
      double square = 0;
      for (std::int64_t k = 0; k < each.features; ++k)
        square += std::pow((entryOf(points.view, 77, k) - entryOf(points.view, centre, k)) / sigmas[k], 2);
      predicted += std::exp(-square / 2) * entryOf(a.view, centre, 0);
    }
    EXPECT_NEAR(entryOf(folder.load("p.npy").view, 77, 0) / each.targetUnit, predicted / each.targetUnit, 1e-3);
  }
}

// The tolerance is a share of the targets' rms, so beside a large mean it is about 1e-3 of their spread.
TEST_P(LinalgJobs, AnIllConditionedRidgeFitIsRightAndItsCoefficientsGiveItsPredictions) {
  constexpr int rows = 400, features = 3, centres = 60;
  for (const auto& [precision, sigma, penalty, mean, centresSide, tolerance] :
       {std::tuple(Precision::Float32, 30.0, 1e-12, 0.0, 4.0, 1e-3),
        {Precision::Float64, 1.0, 1e-8, 0.0, 16.0, 3e-5},
        {Precision::Float64, 5.0, 1e-9, 1e5, 4.0, 1e-8}}) {
    SCOPED_TRACE(sigma);
    const auto cube = [&, precision = precision](int count, double side) {
      return makeArray(count, features, Order::ByRow, precision,
                       [&](auto row, auto k) { return side * randomEntries(1)(row, k); });
    };
    const Array points = cube(rows, 4);
    const Array c = cube(centres, centresSide);
    const Array y = makeArray(rows, 1, Order::ByRow, precision, [&, sum = mean](auto row, auto) {
      return sum + std::sin(entryOf(points.view, row, 0)) + std::cos(entryOf(points.view, row, 1));
    });
    const NpyFolder folder;
    run("ridge.toml",
        {"source.points_file=" + folder.save("x.npy", points), "source.targets_file=" + folder.save("y.npy", y),
         "source.centres_file=" + folder.save("c.npy", c), fmt::format("source.sigma={}", sigma),
         fmt::format("source.penalty={}", penalty), fmt::format("outputs.fit.tolerance={}", tolerance),
         "outputs.fit.coefficients_path=" + folder.at("a.npy"), "outputs.fit.predictions_path=" + folder.at("p.npy")});
    const Array a = folder.load("a.npy");
    const Array predictions = folder.load("p.npy");
    EXPECT_EQ(a.view.precision, Precision::Float64);
    for (int row = 0; row < rows; row += 57) {
      double predicted = 0;
      for (int centre = 0; centre < centres; ++centre) {
        double square = 0;
        for (int k = 0; k < features; ++k)
          square += std::pow((entryOf(points.view, row, k) - entryOf(c.view, centre, k)) / sigma, 2);
        predicted += std::exp(-square / 2) * entryOf(a.view, centre, 0);
      }
      EXPECT_NEAR(entryOf(predictions.view, row, 0), predicted, 1e-5);
    }
  }
}

// On a GPU the smaller budget also sends the preconditioner to the host.
TEST_P(LinalgJobs, RidgeStreamsPointsThatDoNotFit) {
  const bool onCpu = GetParam() == "cpu";
  const NpyFolder folder;
  const auto fit = [&](const std::string& name, const char* setting) {
    run("ridge.toml", {"source.generated_rows=100000", onCpu ? "source.centre_count=4" : "source.centre_count=2001",
                       "source.generated_features=12", "source.sigma=3", "source.rows_per_event=4000", setting,
                       "outputs.fit.predictions_path=" + folder.at(name)});
    return folder.load(name);
  };
  const Array kept = fit("kept.npy", "process.streams=3");
  const Array streamed = fit("streamed.npy", "process.memory=22MiB");
  EXPECT_TRUE(bytesOf(kept) == bytesOf(fit("again.npy", "process.batch=5")));
  double worst = 0;
  for (std::int64_t row = 0; row < kept.view.rows; ++row)
    worst = std::max(worst, std::abs(entryOf(kept.view, row, 0) - entryOf(streamed.view, row, 0)));
  EXPECT_LE(worst, onCpu ? 0 : 1e-3);
}

}  // namespace
}  // namespace penstock::linalg
