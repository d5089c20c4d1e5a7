// Needs nsys and sqlite3 on the PATH, but no GPU.

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

bool isInstalled(const std::string& program) { return runProgram({"sh", "-c", "command -v " + program}).status == 0; }

TEST(Nsys, SeesEachRangeAfterTheWarmupOnNamedThreads) {
  if (!PENSTOCK_WITH_CUDA) GTEST_SKIP() << "needs a build with CUDA";
  if (!isInstalled("nsys") || !isInstalled("sqlite3")) GTEST_SKIP() << "needs nsys and sqlite3";
  const TempDirectory directory;
  const std::string report = directory.path() / "report";
  const ProgramRun run =
      runProgram({"nsys", "profile", "--trace=nvtx", "--sample=none", "--cpuctxsw=none", "--capture-range=nvtx",
                  "--nvtx-capture=events@penstock", "--capture-range-end=stop", "--export=sqlite", "--output=" + report,
                  binDirectory() / "penstock", "run", sourceDirectory() / "jobs/example.toml", "--backend=cpu",
                  "--threads=2", "--events=50", "--warmup=30"});
  ASSERT_EQ(run.status, 0) << run.out << run.err;
  const auto ask = [&](const char* query) { return runProgram({"sqlite3", report + ".sqlite", query}).out; };
  EXPECT_EQ(ask("select text, count(*), count(distinct uint64Value), max(uint64Value) from NVTX_EVENTS "
                "where uint64Value is not null group by text order by text"),
            "scaled produce|50|50|49\nsource produce|50|50|49\nsum consume|50|50|49\n");
  EXPECT_EQ(ask("select count(*) from NVTX_EVENTS where text = 'worker 0'"), "1\n");
}

}  // namespace
}  // namespace penstock::test
