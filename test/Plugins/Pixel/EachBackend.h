#pragma once

#include "test/Support/Environment.h"

namespace penstock::test {

// A suite whose tests run once as "cpu" and once as "cuda". The second is skipped without a GPU.
class EachBackend : public ::testing::TestWithParam<std::string> {
 public:
  static bool isOnGpu() { return GetParam() == "cuda"; }

 protected:
  void SetUp() override {
    if (isOnGpu()) {
      SKIP_WITHOUT_GPU();
    }
  }
};

}  // namespace penstock::test

#define RUN_ON_EACH_BACKEND(Suite) \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Values("cpu", "cuda"), [](const auto& run) { return run.param; })
