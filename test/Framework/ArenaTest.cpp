#include <future>

#include "Framework/Memory/Arena.h"
#include "Framework/Run/Defaults.h"
#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

// The pool may give a slot more than it wants. A chain recorded then needs more than the slot's next lease has.
TEST(Arena, RefusesAReplayThatOverrunsItsLeaseAndThenWantsEnough) {
  emulateDevice();
  const auto job = emulatedJob({"process.keep=first"});
  detail::DeviceContext context(std::move(detail::openDevices(*job).front()), 0, job->plan, detail::hostMemoryOf(*job),
                                1, {}, [] {});
  for (const auto kind : detail::memoryKinds) {
    detail::Arena arena(context, false);
    const auto granted = std::make_shared<std::promise<detail::Lease>>();
    std::future<detail::Lease> awaited = granted->get_future();
    context.pool().request(arena.wanted(), 0,
                           [granted](auto lease, const auto& /*error*/) { granted->set_value(lease.value()); });
    const detail::Lease lease = awaited.get();
    arena.adopt(lease);

    detail::Sizes recorded{lease.device.size(), lease.pinned.size()};
    EXPECT_NO_THROW(arena.reserve(recorded));
    recorded[kind] += detail::columnAlignment;
    EXPECT_THROW(arena.reserve(recorded), detail::ArenaExhausted);
    ASSERT_TRUE(arena.outgrow());
    EXPECT_GE(arena.wanted()[kind], recorded[kind]);

    const detail::Sizes both{4 * lease.device.size(), 4 * lease.pinned.size()};
    EXPECT_THROW(arena.reserve(both), detail::ArenaExhausted);
    ASSERT_TRUE(arena.outgrow());
    EXPECT_TRUE(arena.wanted().device >= both.device && arena.wanted().pinned >= both.pinned);
  }
}

}  // namespace
}  // namespace penstock::test
