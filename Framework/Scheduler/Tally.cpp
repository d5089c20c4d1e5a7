#include "Framework/Scheduler/Tally.h"

#include <algorithm>

namespace penstock::detail {
namespace {

void addWarning(std::vector<Summary::Warning>& warnings, const Summary::Warning& added) {
  const auto same = std::ranges::find_if(warnings, [&](const Summary::Warning& warning) {
    return warning.module == added.module && warning.message == added.message;
  });
  if (same == warnings.end()) return warnings.push_back(added);
  same->count += added.count;
  same->firstEvent = std::min(same->firstEvent, added.firstEvent);
}

}  // namespace

void Tally::add(const Tally& other) {
  const Summary& added = other.summary;
  for (const auto count :
       {&Summary::events, &Summary::redoneChains, &Summary::replayedChains, &Summary::driverAllocations}) {
    summary.*count += added.*count;
  }
  summary.cpuSeconds += added.cpuSeconds;
  summary.transferSeconds += added.transferSeconds;
  // Limits hold for each process, so these are the worst rank's.
  for (const auto peak : {&Summary::peakHostBytes, &Summary::peakDeviceBytes, &Summary::peakPinnedBytes}) {
    summary.*peak = std::max(summary.*peak, added.*peak);
  }
  using Latency = Summary::Latency;
  for (const auto time : {&Latency::median, &Latency::percentile90, &Latency::percentile99, &Latency::longest}) {
    summary.latency.*time = std::max(summary.latency.*time, added.latency.*time);
  }
  summary.devices.insert(summary.devices.end(), added.devices.begin(), added.devices.end());
  summary.skipped.insert(summary.skipped.end(), added.skipped.begin(), added.skipped.end());
  for (const Summary::Warning& warning : added.warnings) addWarning(summary.warnings, warning);
  for (std::size_t index = 0; index < summary.modules.size(); ++index) {
    summary.modules[index].hostSeconds += added.modules.at(index).hostSeconds;
  }
  for (std::size_t index = 0; index < decisions.size(); ++index) decisions[index].add(other.decisions.at(index));
}

}  // namespace penstock::detail
