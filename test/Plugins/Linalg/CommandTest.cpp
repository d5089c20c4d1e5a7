// `penstock linalg`, on a GPU if there is one.

#include <cmath>

#include "test/Plugins/Linalg/Files.h"

namespace penstock::linalg {
namespace {

using testing::HasSubstr;

class LinalgCommand : public testing::Test {
 protected:
  static constexpr std::int64_t n = 45;

  // Words that end in .npy are files of the folder.
  test::ProgramRun run(std::vector<std::string> words) const {
    for (std::string& word : words) word = word.ends_with(".npy") ? folder_.at(word) : word;
    words.insert(words.begin(), "linalg");
    return test::runPenstock(words);
  }

  std::string resultOf(std::vector<std::string> words) const {
    words.insert(words.end(), {"-o", "out.npy"});
    const test::ProgramRun result = run(words);
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, testing::AllOf(HasSubstr("out.npy', float"), HasSubstr("Warnings: none")));
    return textOf(folder_.load("out.npy"));
  }

  void expectRefusal(std::vector<std::string> words, int status, const std::string& message) const {
    const std::ptrdiff_t files = folder_.files();
    words.insert(words.end(), {"-o", "never.npy"});
    const test::ProgramRun result = run(words);
    EXPECT_EQ(result.status, status) << result.err;
    EXPECT_THAT(result.err, HasSubstr(message));
    EXPECT_EQ(folder_.files(), files);
  }

  static std::string textOf(const Array& array) {
    std::string text = array.shape() + (array.view.byColumn() ? " F " : " C ") + nameOf(array.view.precision);
    for (std::int64_t word = 0; word < array.view.rows * array.view.columns; ++word) {
      const double entry = entryOf(array.view, word / array.view.columns, word % array.view.columns);
      text += std::isnan(entry) ? " nan" : " " + std::to_string(entry + 0.0);
    }
    return text;
  }

  static Array square(const Entries& entries, Order order = Order::ByRow) {
    return makeArray(n, n, order, Precision::Float32, entries);
  }

  static Entries triangles(const Entries& lower, const Entries& aboveDiagonal) {
    return [=](auto row, auto column) { return row >= column ? lower(row, column) : aboveDiagonal(row, column); };
  }

  // The identity, but for a 2 below the diagonal. The entries outside the matrices are NaN.
  void saveBands(const std::string& name, int bands, Order order, std::int64_t singularColumn = -1) const {
    const Array words = makeArray(bands * 7 * 4, 1, Order::ByRow, Precision::Float64, [&](auto word, auto) -> double {
      const bool byRow = order == Order::ByRow;
      const auto distance = (byRow ? word / 28 : word % bands) - bands / 2;
      const auto column = byRow ? word / 4 % 7 : word / bands % 7;
      const auto level = byRow ? word % 4 : word / bands / 7;
      if (level + distance < 0 || level + distance >= 4) return NAN;
      return distance == 0 && (column != singularColumn || level != 2) ? 1 : distance == -1 ? 2 : 0;
    });
    const std::string shape = "(" + std::to_string(bands) + ", 7, 4)";
    folder_.write(name, npyBytes(npyHeader("<f8", shape, order == Order::ByColumn), bytesOf(words)));
  }

  const Entries zero_ = [](auto...) { return 0; };
  const Entries product_ = [](auto row, auto column) { return signOf(row, column) * (n - std::max(row, column)); };
  NpyFolder folder_;
};

TEST_F(LinalgCommand, FactorisesEitherTriangle) {
  folder_.save("lower.npy", square(onlyLower(exactEntry)));
  folder_.save("upper.npy", square(transposeOf(onlyLower(exactEntry)), Order::ByColumn));
  EXPECT_EQ(resultOf({"potrf", "lower.npy", "--memory", "64KiB", "--devices", "0,0"}),
            textOf(square(triangles(signOf, zero_))));
  EXPECT_EQ(resultOf({"potrf", "upper.npy", "--upper", "--keep-other-triangle"}),
            textOf(square(transposeOf(onlyLower(signOf)), Order::ByColumn)));
}

TEST_F(LinalgCommand, MultipliesInPlaceOrIntoTheOppositeTriangle) {
  folder_.save("out.npy", square(onlyLower(signOf)));
  folder_.save("upper.npy", square(transposeOf(onlyLower(signOf))));
  EXPECT_EQ(resultOf({"lauum", "out.npy"}), textOf(square(triangles(product_, zero_))));
  EXPECT_EQ(resultOf({"lauum", "upper.npy", "--upper", "--write-opposite", "--tile", "16"}),
            textOf(square(triangles(product_, signOf))));
}

TEST_F(LinalgCommand, SolvesForAVector) {
  const auto vector = [](const Entries& entries) {
    Array array = makeArray(n, 1, Order::ByColumn, Precision::Float32, entries);
    array.isVector = true;
    return array;
  };
  folder_.save("upper.npy", square(transposeOf(onlyLower(signOf))));
  folder_.save("b.npy", vector([](auto row, auto) { return signOf(row, 0) * (row + 1); }));
  EXPECT_EQ(resultOf({"trsm", "upper.npy", "b.npy", "--upper", "--transpose", "--alpha", "-3."}),
            textOf(vector([](auto row, auto) { return -3 * signOf(row, 0); })));
}

TEST_F(LinalgCommand, LeavesAMatrixThatIsNotPositiveDefiniteUnharmed) {
  const Array bad = square([](auto row, auto column) { return exactEntry(row, column) - (row == 36 && column == 36); });
  const std::string before = test::readFile(folder_.save("a.npy", bad));
  const test::ProgramRun result = run({"potrf", "a.npy", "-o", "a.npy", "--tile", "16"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("leading minor of order 37 "));
  EXPECT_EQ(test::readFile(folder_.at("a.npy")), before);
  EXPECT_EQ(folder_.files(), 1);
}

TEST_F(LinalgCommand, RefusesATriangleOnTheWrongSide) {
  const Entries identity = [](auto row, auto column) { return row == column; };
  const Entries corner = [](auto row, auto column) { return row == 0 && column == n - 1; };
  for (const Order order : {Order::ByRow, Order::ByColumn}) {
    folder_.save("upper.npy", square(triangles(identity, corner), order));
    folder_.save("lower.npy", square(transposeOf(triangles(identity, corner)), order));
    expectRefusal({"trsm", "upper.npy", "upper.npy"}, 1, "add --upper");
    expectRefusal({"potrf", "upper.npy"}, 1, "add --upper");
    expectRefusal({"lauum", "lower.npy", "--upper"}, 1, "leave out --upper");
    resultOf({"lauum", "lower.npy"});
  }
  folder_.save("diagonal.npy", square(onlyLower(identity)));
  EXPECT_EQ(resultOf({"potrf", "diagonal.npy"}), textOf(square(identity)));
}

TEST_F(LinalgCommand, RefusesAResultThatIsNotFinite) {
  folder_.save("a.npy", square(onlyLower(signOf)));
  folder_.save("nan.npy",
               square([](auto row, auto column) { return row == 9 && column == 2 ? NAN : signOf(row, column); }));
  folder_.save("inf.npy", square([](auto row, auto column) { return row != column ? 0 : row == 7 ? INFINITY : 1; }));
  expectRefusal({"trsm", "a.npy", "nan.npy"}, 1, "NaN or an infinity");
  expectRefusal({"trsm", "a.npy", "a.npy", "--alpha", "1e39"}, 1, "NaN or an infinity");
  expectRefusal({"lauum", "nan.npy"}, 1, "NaN or an infinity");
  expectRefusal({"potrf", "inf.npy"}, 1, "NaN");  // libraries differ in whether they refuse an infinite pivot

  saveBands("bands.npy", 3, Order::ByRow);
  folder_.save("b.npy", makeArray(7, 4, Order::ByRow, Precision::Float64,
                                  [](auto column, auto level) { return column == 3 && level == 2 ? INFINITY : 1; }));
  expectRefusal({"columns", "bands.npy", "b.npy", "--status", "status.npy"}, 1, "the solution of column 3,");
  folder_.write("mask.npy", npyBytes(npyHeader("|b1", "(7,)"), std::string("\1\1\1\0\1\1\1", 7)));
  resultOf({"columns", "bands.npy", "b.npy", "--mask", "mask.npy", "--set", "source.columns_per_event=2"});
}

TEST_F(LinalgCommand, ReplacesOnlyNumPyFilesUnasked) {
  folder_.save("a.npy", square(exactEntry));
  folder_.write("never.npy", "notes");
  expectRefusal({"potrf", "a.npy"}, 2, "exists and holds something else");
  EXPECT_EQ(test::readFile(folder_.at("never.npy")), "notes");
  EXPECT_EQ(run({"potrf", "a.npy", "-o", "never.npy", "--overwrite"}).status, 0);
  expectRefusal({"potrf", "a.npy", "--shard", "0/2"}, 2, "needs all events in one process");
}

TEST_F(LinalgCommand, WorksInPlaceOnceHoweverOftenItIsResumed) {
  constexpr auto ownersOnly = std::filesystem::perms::owner_read | std::filesystem::perms::owner_write;
  std::filesystem::permissions(folder_.save("a.npy", square(exactEntry)), ownersOnly);
  for (int attempt = 0; attempt < 3; ++attempt) {
    const test::ProgramRun result = run({"potrf", "a.npy", "-o", "a.npy", "--resume"});
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(textOf(folder_.load("a.npy")), textOf(square(triangles(signOf, zero_))));
    EXPECT_EQ(std::filesystem::status(folder_.at("a.npy")).permissions(), ownersOnly);
  }
}

TEST_F(LinalgCommand, FailsIfAMappedInputIsCut) {
  const std::string script = R"(cd "$1"; mkfifo pipe
    "$0" linalg columns bands.npy b.npy -o pipe --backend cpu --streams 1 --set source.columns_per_event=64 &
    { head -c 1; truncate -s 4096 bands.npy; cat; } < pipe > /dev/null
    wait $!)";
  const Array ones =
      makeArray(3 * 8192, 8, Order::ByRow, Precision::Float64, [](auto row, auto) { return 1 + row / 8192 % 2 * 2; });
  folder_.write("bands.npy", npyBytes(npyHeader("<f8", "(3, 8192, 8)").insert(1, 6, ' '), bytesOf(ones)));
  folder_.save("b.npy", makeArray(8192, 8, Order::ByRow, Precision::Float64, signOf));
  const test::ProgramRun result =
      test::runProgram({"sh", "-c", script, test::binDirectory() / "penstock", folder_.path()});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, HasSubstr("bands.npy' was cut short"));
}

TEST_F(LinalgCommand, RefusesWhatDoesNotFit) {
  folder_.save("a.npy", square(exactEntry));
  folder_.save("zero.npy", square(zero_));
  folder_.save("wide.npy", makeArray(n, 2, Order::ByRow, Precision::Float64, zero_));
  expectRefusal({"potrf", "wide.npy"}, 1, "must be a square matrix, but it has the shape (45, 2)");
  expectRefusal({"potrf", "missing.npy"}, 1, "missing.npy': No such file");
  expectRefusal({"trsm", "a.npy", "wide.npy"}, 1, "must have 45 rows of float32");
  expectRefusal({"trsm", "zero.npy", "a.npy"}, 1, "is singular: entry 1 ");
  folder_.save("inf.npy", square([](auto row, auto column) { return row == 2 && column == 2 ? HUGE_VAL : 1.0; }));
  expectRefusal({"trsm", "inf.npy", "a.npy"}, 1, "is singular: entry 3 ");
  expectRefusal({"columns", "a.npy", "a.npy"}, 1, "(3 or 5 bands, columns, 1 to 1024 levels)");
  expectRefusal({"trsm", "a.npy"}, 2, "needs a second file");
  expectRefusal({"potrf", "a.npy", "--transpose"}, 2, "--transpose is for trsm");
  expectRefusal({"getrf", "a.npy"}, 2, "no routine 'getrf'");
  expectRefusal({"trsm", "a.npy", "a.npy", "--alpha", "2x"}, 2, "--alpha takes a number");
}

TEST_F(LinalgCommand, SolvesColumnsWithAMask) {
  const auto columns = [](const Entries& entries, Order order = Order::ByRow) {
    return makeArray(7, 4, order, Precision::Float64, entries);
  };
  const Entries given = [](auto column, auto level) { return column * (level == 0 ? 1 : 3); };
  folder_.save("b.npy", columns(given, Order::ByColumn));
  folder_.write("mask.npy", npyBytes(npyHeader("|b1", "(7,)"), std::string("\1\1\1\1\1\0\1", 7)));
  saveBands("three.npy", 3, Order::ByRow, 5);
  saveBands("five.npy", 5, Order::ByColumn);
  EXPECT_EQ(resultOf({"columns", "five.npy", "b.npy"}), textOf(columns([](auto column, auto) { return column; })));
  EXPECT_EQ(resultOf({"columns", "three.npy", "b.npy", "--mask", "mask.npy", "--variant", "pcr", "--block-size", "64",
                      "--set", "source.columns_per_event=2", "--batch", "3"}),
            textOf(columns([&](auto column, auto level) { return column == 5 ? given(column, level) : column; })));

  expectRefusal({"columns", "three.npy", "b.npy"}, 1, "1 of 7 columns: column 5 at level 3");
  expectRefusal({"columns", "five.npy", "b.npy", "--variant", "pcr"}, 2, "pcr is for tridiagonal systems");
  expectRefusal({"columns", "five.npy", "b.npy", "--status", "b.npy"}, 2, "cannot also write it");
  expectRefusal({"columns", "five.npy", "b.npy", "--block-size", "50"}, 2,
                "linalg columns: [modules.solver]: block_size is 50");
  expectRefusal({"columns", "five.npy", "b.npy", "--status", "never.npy"}, 1, "another job or output is writing");
  EXPECT_EQ(resultOf({"columns", "three.npy", "b.npy", "--status", "status.npy"}),
            textOf(columns([](auto column, auto) { return column == 5 ? NAN : column; })));
  EXPECT_THAT(test::readFile(folder_.at("status.npy")),
              testing::EndsWith(std::string(20, 0) + '\3' + std::string(7, 0)));
}

TEST(LinalgPlugin, LoadsNoLargeLibraryUntilItIsUsed) {
  const std::string loaded =
      test::runProgram({"env", "LD_DEBUG=files", test::binDirectory() / "penstock", "describe"}).err;
  EXPECT_THAT(loaded, HasSubstr("libPenstockLinalg.so"));
  for (const char* library : {"libcublas", "libcusolver", "libcusparse", "libPenstockLinalgLapack"}) {
    EXPECT_EQ(loaded.find(library), std::string::npos) << library;
  }
}

}  // namespace
}  // namespace penstock::linalg
