// The choice of cards, in the build and at run time, with stand-ins for what the driver reports.

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using testing::HasSubstr;

class Cards : public testing::Test {
 protected:
  void SetUp() override {
    if (!PENSTOCK_WITH_CUDA) GTEST_SKIP() << "needs a build with CUDA";
    if (runProgram({"sh", "-c", "command -v cc && command -v cmake && command -v nvcc"}).status != 0)
      GTEST_SKIP() << "needs cc, cmake and nvcc";
  }

  TempDirectory folder_;
};

TEST_F(Cards, OneThatIsTooOldMeansTheCpu) {
  const std::string source = folder_.write("volta.c", R"(
    int cudaGetDeviceCount(int* count) { *count = 1; return 0; }
    int cudaDeviceGetAttribute(int* value, int attribute, int device) { *value = attribute == 75 ? 7 : 0; return 0; })");
  ASSERT_EQ(runProgram({"cc", "-shared", "-fPIC", source, "-o", source + ".so"}).status, 0);
  const auto run = [&](const char* backend) {
    return runProgram({"env", "LD_PRELOAD=" + source + ".so", binDirectory() / "penstock", "run",
                       sourceDirectory() / "jobs/example.toml", "--events=2", "--backend", backend});
  };
  const std::string cause = "GPU 0 has compute capability 7.0, and Penstock needs 7.5";
  const ProgramRun automatic = run("auto");
  EXPECT_EQ(automatic.status, 0);
  EXPECT_THAT(automatic.err, HasSubstr("auto chose the CPU: " + cause));
  const ProgramRun insisting = run("cuda");
  EXPECT_EQ(insisting.status, 1);
  EXPECT_THAT(insisting.err, HasSubstr(cause));
}

TEST_F(Cards, TheBuildFollowsThoseOfTheMachine) {
  folder_.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(Cards LANGUAGES CXX)
    set(PENSTOCK_CUDA ON)
    include(${CHECKOUT}/cmake/Cuda.cmake)
    message(STATUS "CUDA is ${PENSTOCK_WITH_CUDA} for ${CMAKE_CUDA_ARCHITECTURES}."))");
  permissions(folder_.write("bin/nvidia-smi", "#!/bin/sh\n[ -n \"$CARDS\" ] && printf '%s\\n' $CARDS"),
              std::filesystem::perms::owner_all);
  const auto configure = [&](const std::string& cards, const std::string& variable = "NOTHING=") {
    const char* script = R"(cd "$1" && PATH=$1/bin:$PATH cmake -B build -G Ninja -DCHECKOUT="$2" 2>&1)";
    return runProgram({"env", "-u", "CUDAARCHS", "-u", "PENSTOCK_ONE_ARCHITECTURE", "CARDS=" + cards, variable, "sh",
                       "-c", script, "sh", folder_.path(), sourceDirectory()})
        .out;
  };
  EXPECT_THAT(configure("7.0 6.1"), testing::AllOf(HasSubstr("CPU only: the GPU has"), HasSubstr("CUDA is OFF")));
  EXPECT_THAT(configure("", "PENSTOCK_ONE_ARCHITECTURE=1"), HasSubstr("CUDA is ON for 75."));
  EXPECT_THAT(configure(""), HasSubstr("CUDA is ON for 75-real;80-real;86-real;90"));
  EXPECT_THAT(configure("9.0 6.1 8.0 9.0"), HasSubstr("CUDA is ON for 80-real;90."));
  EXPECT_THAT(configure("9.9"), HasSubstr("CUDA is ON for 90."));
}

}  // namespace
}  // namespace penstock::test
