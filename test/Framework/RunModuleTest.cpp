#include "test/Modules/TestModules.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

PENSTOCK_COLLECTION(Weights, (std::uint64_t, weight, ""));
PENSTOCK_COLLECTION(Factors, (std::uint64_t, factor, ""));

// Two inputs of one type, and two types under one key.
struct TestWeigh : Module {
  Input<Numbers> gross{this, "gross", "What to subtract from"};
  Input<Numbers> tare{this, "tare", "What to subtract"};
  Input<Factors> factors{this, "scale", "What to multiply by"};
  Input<Weights> weights{this, "scale", "What to add"};
  Output<Weights> net{this, "net", "One row"};

  void produce(Event& event) const {
    event.create(net, 1).weight[0] =
        (event.get(gross).value[0] - event.get(tare).value[0]) * event.get(factors).factor[0] +
        event.get(weights).weight[0];
  }
};
PENSTOCK_REGISTER(TestWeigh, "Combines four inputs");

TEST(RunModule, FeedsEachInputByItsKeyAndType) {
  StoredEvent event;
  event.add<Numbers>("gross", 1).value[0] = 10;
  event.add<Numbers>("tare", 1).value[0] = 3;
  event.add<Factors>("scale", 1).factor[0] = 5;
  event.add<Weights>("scale", 1).weight[0] = 100;
  EXPECT_EQ(runModule("TestWeigh", {event}).events.at(0).get<Weights>().weight[0], 135U);
}

TEST(RunModule, GivesADeviceModuleItsEventsParametersAndConditions) {
  emulateDevice();
  std::vector<StoredEvent> events(2);
  events[0].add<Numbers>("numbers", 0);
  events[1].add<Numbers>("numbers", 2).value[1] = 7;
  const Collected result =
      runModule("TestAdd", events,
                {"process.backend=emulated", "conditions.offset.type=TestOffset", "conditions.offset.amount=100"});
  ASSERT_EQ(result.events.size(), 2U);
  EXPECT_EQ(result.events[0].get<Numbers>().size, 0U);
  const ConstView<Numbers> sums = result.events[1].get<Numbers>();
  EXPECT_THAT(std::vector(sums.value, sums.value + sums.size), testing::ElementsAre(100, 107));
}

TEST(RunModule, RefusesEventsWithDifferentInputs) {
  std::vector<StoredEvent> events(2);
  events[0].add<Numbers>("numbers", 1);
  EXPECT_THROW(runModule("TestRepeat", events), UsageError);
  EXPECT_THROW(runModule("TestRepeat", {}), UsageError);
}

}  // namespace
}  // namespace penstock::test
