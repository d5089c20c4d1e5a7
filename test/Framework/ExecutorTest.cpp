#include "Framework/Support/Executor.h"

#include <gtest/gtest.h>

#include <chrono>
#include <latch>

namespace penstock::detail {
namespace {

TEST(Workers, EndOnlyWhenTheirLastTaskIsGone) {
  for (const bool waitsForDevices : {false, true}) {
    auto started = std::make_shared<std::latch>(1);
    auto workers = makeWorkers(2, waitsForDevices);
    workers->submit([started] {
      started->count_down();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    });
    started->wait();
    workers.reset();
    EXPECT_EQ(started.use_count(), 1) << waitsForDevices;
  }
}

}  // namespace
}  // namespace penstock::detail
