#pragma once

// How a back end tells timelines what its devices did, and which costly calls were made to its driver.

#include <array>
#include <functional>
#include <memory>
#include <string_view>

#include "Framework/Timeline/Observer.h"

namespace penstock {

struct DeviceWork {
  enum class Kind : std::uint8_t { Kernel, Copy, Fill };

  Kind kind = Kind::Kernel;
  bool wasReplayed = false;
  bool usesPageableMemory = false;
  bool usesDefaultStream = false;
  std::string_view name;  // lives as long as the process
  Cause cause;
  std::uint64_t start = 0;  // as timelineNow
  std::uint64_t end = 0;
  std::uint32_t device = 0;
  std::uint32_t stream = 0;
  std::uint64_t bytes = 0;  // of a copy or a fill

  std::array<std::int32_t, 3> grid{};
  std::array<std::int32_t, 3> block{};
  std::uint32_t registers = 0;    // for each thread
  std::uint32_t localBytes = 0;   // for each thread
  std::uint32_t sharedBytes = 0;  // for each block
};

enum class DriverCall : std::uint8_t { Wait, Allocation };

// Any thread may call these. Work comes late and in no order.
struct DeviceListener {
  std::function<void(const DeviceWork&)> onWork;
  std::function<void(std::uint64_t records)> onLoss;
  std::function<void(DriverCall, std::string_view function)> onCall;  // on the calling thread; may be empty
};

// Reports for as long as it lives. Its destructor delivers what is left.
class DeviceProbe {
 public:
  virtual ~DeviceProbe() = default;
};

using DeviceProbeMaker = std::function<std::unique_ptr<DeviceProbe>(DeviceListener)>;

void registerDeviceProbe(const std::string& backend, DeviceProbeMaker maker);
// Throws Error, saying why, if the back end's devices cannot be watched.
std::unique_ptr<DeviceProbe> startDeviceProbe(const std::string& backend, DeviceListener listener);

}  // namespace penstock
