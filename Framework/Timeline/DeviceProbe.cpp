#include "Framework/Timeline/DeviceProbe.h"

#include <map>

#include "Framework/Error.h"

namespace penstock {
namespace {

std::map<std::string, DeviceProbeMaker>& makers() {
  static std::map<std::string, DeviceProbeMaker> instance;
  return instance;
}

}  // namespace

void registerDeviceProbe(const std::string& backend, DeviceProbeMaker maker) { makers()[backend] = std::move(maker); }

std::unique_ptr<DeviceProbe> startDeviceProbe(const std::string& backend, DeviceListener listener) {
  const auto found = makers().find(backend);
  if (found != makers().end()) return found->second(std::move(listener));
  throw Error("this build cannot watch the " + backend + " back end (for CUDA, install CUPTI and build again)");
}

}  // namespace penstock
