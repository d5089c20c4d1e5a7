#include "Framework/WorkModule.h"

#include "test/Modules/TestModules.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

// Takes all the memory that it is allowed, and some more.
struct TakesItsCap : WorkModule {
  Parameter<std::uint32_t> excess{this, "excess", 0, "Bytes"};
  HostOutput<Numbers> backend{this, "on_device", "A row if it was"};

  void work(Event& event, const DeviceChoice& devices) const override {
    event.create(backend, devices.backend == "emulated" ? 1 : 0);
    if (devices.backend == "cpu") return;
    const WorkDevice device(devices, devices.devices.front());
    const auto memory = device.allocate(devices.memoryCap.value() + *excess);
    WorkQueue queue = device.makeQueue();
    queue.fill(memory.get(), 0, 1);
    queue.wait();
  }
};
PENSTOCK_REGISTER(TakesItsCap, "For a test");

JobFile twoThatTakeAll() {
  return JobFile::parse(R"(
    process = {backend = "emulated", memory = "1MiB", events = 20, streams = 4}
    source = {type = "TestNumbers", sizes = [2]}
    modules = {one = {type = "TakesItsCap"}, other = {type = "TakesItsCap"}, host = {type = "TakesItsCap", backend = "cpu"}}
  )",
                        "the test");
}

TEST(WorkModules, TakeTurnsWithinTheJobsBudget) {
  const auto device = emulateDevice();
  const Collected run = collect(twoThatTakeAll(), {"one", "other", "host"});
  ASSERT_EQ(run.events.size(), 20);
  EXPECT_EQ(run.events.back().get<Numbers>("other.on_device").size, 1);
  EXPECT_EQ(run.events.back().get<Numbers>("host.on_device").size, 0);
  EXPECT_THAT(device->peakBytes.load(), testing::AllOf(testing::Gt(800 << 10), testing::Le(1 << 20)));
  EXPECT_THAT(failureOf(twoThatTakeAll(), {"process.keep=one", "modules.one.excess=200000"}),
              testing::HasSubstr("raise --memory"));
}

}  // namespace
}  // namespace penstock::test
