#pragma once

// Small components that exercise the framework, on the emulated device and on a GPU alike.

#include <functional>
#include <memory>

#include "Framework/Module.h"
#include "test/Modules/HostQueue.h"

namespace penstock::test {

PENSTOCK_COLLECTION(Numbers, (std::uint64_t, value, ""), (std::uint8_t[3], tag, ""));

struct Offset {
  std::uint64_t amount;
};

// TestNumbers gives row r of event n the value n * eventStride + r.
inline constexpr std::uint64_t eventStride = 1000000;

inline constexpr std::uint64_t unloadableOffset = 666;

// Makes `backend = "emulated"` a fresh device with seeded delays.
std::shared_ptr<detail::HostDeviceState> emulateDevice(unsigned seed = 1, unsigned longestDelayMicroseconds = 100);

// Called by TestHook with its `name`, and by TestDeviceHook on the emulated device's own thread.
extern std::function<void(const std::string& name, Event& event)> onProduce;
extern std::function<void()> onDevice;
extern std::atomic<int> offsetLoads;

}  // namespace penstock::test
