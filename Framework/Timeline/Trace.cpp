#include "Framework/Timeline/Trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "Framework/JobGraph.h"
#include "Framework/Support/Text.h"
#include "Framework/Timeline/BusyTime.h"

namespace penstock::detail {
namespace {

std::atomic<std::uint64_t> tracesMade = 0;

using KernelTimes = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

double busyPercent(const KernelTimes& byStart, std::uint64_t from, std::uint64_t to) {
  BusyTime busy;
  for (const auto& [start, end] : byStart) busy.add(std::max(start, from), std::min(end, to));
  return 100 * static_cast<double>(busy.total()) / static_cast<double>(std::max<std::uint64_t>(to - from, 1));
}

}  // namespace

std::string describeBusyTime(const TraceRecords& records) {
  std::map<std::uint32_t, KernelTimes> byDevice;
  for (const DeviceWork& work : records.deviceWork) {
    if (work.kind == DeviceWork::Kind::Kernel) byDevice[work.device].emplace_back(work.start, work.end);
  }
  std::string text;
  for (auto& [device, kernels] : byDevice) {
    std::ranges::sort(kernels);
    const std::uint64_t first = kernels.front().first;
    const std::uint64_t last = std::max(first, std::ranges::max(kernels, {}, &KernelTimes::value_type::second).second);
    const std::uint64_t tenth = (last - first) / 10;
    text += fmt::format(
        "Trace: GPU {} ran kernels for {:.1f}% of the {:.3f} s from the first to the last, and {:.1f}% of the middle "
        "four fifths\n",
        device, busyPercent(kernels, first, last), 1e-9 * static_cast<double>(last - first),
        busyPercent(kernels, first + tenth, last - tenth));
  }
  return text;
}

Trace::Trace(const std::filesystem::path& path, std::uint64_t mostRecords)
    : file_(path, OutputRules::ofReport(isTrace)), mostRecords_(mostRecords), serial_(++tracesMade) {}

void Trace::beginJob(const JobGraph& graph) {
  if (graph.chains.empty() || graph.whyNoDevice) return;
  const auto onWork = [this](const DeviceWork& work) {
    if (!work.cause.isTimed || !admits(work.start)) return;
    const std::scoped_lock lock(deviceMutex_);
    records_.deviceWork.push_back(work);
  };
  try {
    probe_ = startDeviceProbe(graph.deviceBackend, {onWork, [this](std::uint64_t records) { lost_ += records; }, {}});
  } catch (const Error& error) {
    records_.omissions.push_back(fmt::format("kernels and copies are left out: {}", error.what()));
  }
}

// A full trace still takes what began before it filled up, so that all its rows end at the same moment.
bool Trace::admits(std::uint64_t start) {
  if (const std::uint64_t end = fullSince_.load(std::memory_order_relaxed); end != never) return start < end;
  if (admitted_.fetch_add(1, std::memory_order_relaxed) == mostRecords_) fullSince_ = timelineNow();
  return true;
}

TraceRecords::Thread& Trace::thisThread() {
  thread_local std::uint64_t knownTo = 0;
  thread_local TraceRecords::Thread* thread = nullptr;
  if (knownTo != serial_) {
    const std::scoped_lock lock(threadsMutex_);
    thread = &records_.threads.emplace_back(TraceRecords::Thread{threadName(), {}});
    knownTo = serial_;
  }
  return *thread;
}

void Trace::leave(const Span& span) {
  if (span.cause.isTimed && admits(span.start)) thisThread().spans.push_back({span, timelineNow()});
}

void Trace::commit() {
  probe_.reset();
  if (fullSince_ != never) {
    records_.omissions.push_back(
        fmt::format("all after the first {:.3f} s is left out: it was full at {} records; run fewer --events",
                    1e-9 * static_cast<double>(fullSince_ - records_.start), mostRecords_));
  }
  if (lost_ > 0)
    records_.omissions.push_back(fmt::format("{} kernels or copies were lost by the driver", lost_.load()));
  writeTrace(records_, file_);
  file_.commit();
}

}  // namespace penstock::detail
