#include <gtest/gtest.h>

#include "Framework/Testing.h"
#include "Readings.h"

namespace penstock::my_name_plugin {

void expectPedestalIsSubtracted(const std::string& backend) {
  test::StoredEvent event;
  const View<Readings> raw = event.add<Readings>("raw", 2);
  raw.voltage[0] = 1.5F;
  raw.voltage[1] = 4;

  const test::Collected result =
      test::runModule("MyName", {event}, {"modules.tested.pedestal=1.5", "process.backend=" + backend});

  const ConstView<Readings> corrected = result.events.at(0).get<Readings>();
  ASSERT_EQ(corrected.size, 2U);
  EXPECT_EQ(corrected.voltage[0], 0);
  EXPECT_EQ(corrected.voltage[1], 2.5F);
}

TEST(MyName, SubtractsThePedestalOnTheCpu) { expectPedestalIsSubtracted("cpu"); }

TEST(MyName, SubtractsThePedestalOnTheGpu) {
  if (!PENSTOCK_WITH_CUDA || !test::haveGpu()) GTEST_SKIP() << "needs a GPU";
  expectPedestalIsSubtracted("cuda");
}

}  // namespace penstock::my_name_plugin
