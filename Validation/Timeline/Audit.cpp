#include "Validation/Timeline/Audit.h"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <mutex>
#include <set>
#include <tuple>

#include "Framework/JobGraph.h"
#include "Framework/Timeline/BusyTime.h"
#include "Framework/Timeline/DeviceProbe.h"
#include "Validation/Bench/Table.h"
#include "Validation/Bench/Trial.h"

namespace penstock::validation {
namespace {

using Fault = Audit::Fault;

struct Wording {
  const char* name;
  const char* advice;
};

Wording wordingOf(Fault fault) {
  static constexpr std::array<Wording, 4> wordings{{
      {"blocking wait",
       "a worker slept until the GPU caught up. Keep sizes on the device, and read results in produce. Thrust's "
       "algorithms wait; CUB's do not"},
      {"pageable copy",
       "even an asynchronous copy blocks unless its host memory is pinned. Use a PinnedResult, or Batch::upload"},
      {"driver allocation",
       "it stalls every stream. Use Batch::scratch. If the framework made it, its pool was still growing: raise "
       "--warmup"},
      {"default stream", "that work is not ordered with the slot's. Use gpu::launch, or pass gpu::streamOf(batch)"},
  }};
  return wordings.at(static_cast<std::size_t>(fault));
}

class Auditor : public Observer {
 public:
  void beginJob(const JobGraph& graph) override {
    if (graph.whyNoDevice) throw Error("there is nothing to audit without a GPU: " + *graph.whyNoDevice);
    if (graph.chains.empty()) throw Error("there is nothing to audit: no module of the job runs on a GPU");
    try {
      probe_ = startDeviceProbe(
          graph.deviceBackend,
          {[this](const DeviceWork& work) { onWork(work); }, [this](std::uint64_t records) { lost_ += records; },
           [this](DriverCall call, std::string_view function) { onCall(call, function); }});
    } catch (const Error& error) {
      throw Error(fmt::format("cannot audit: {}", error.what()));
    }
  }

  Audit conclude(Summary summary) {
    probe_.reset();
    if (summary.events == 0) throw Error("there is nothing to audit: the job has no events");
    if (lost_ > 0)
      throw Error(fmt::format("cannot audit: {} kernels or copies went unseen; try fewer --events", lost_.load()));
    if (busy_.empty()) throw Error("cannot audit: the driver reported no kernel and no copy");
    Audit audit{std::move(summary), {}, {}};
    for (const auto& [key, count] : counts_) {
      audit.findings.push_back({std::get<0>(key), std::get<1>(key), std::get<2>(key), count});
    }
    for (const auto& [index, busy] : busy_) {
      audit.devices.push_back({index, std::min(1.0, 1e-9 * static_cast<double>(busy.total()) / audit.summary.seconds)});
    }
    return audit;
  }

 private:
  // A replay skips acquire, and so hides its faults. They count when it is recorded, even if that is in the warm-up.
  void note(const Cause& cause, Fault fault, std::string_view what) {
    if (!cause.isTimed && !cause.isRecording) return;
    const std::scoped_lock lock(mutex_);
    ++counts_[{cause.module, fault, std::string(what)}];
  }

  void onCall(DriverCall call, std::string_view function) {
    if (call == DriverCall::Allocation) {
      note(currentCause(), Fault::DriverAllocation, function);
    } else if (threadRole() == ThreadRole::Worker) {
      note(currentCause(), Fault::BlockingWait, function);
    }
  }

  void onWork(const DeviceWork& work) {
    if (work.usesPageableMemory) note(work.cause, Fault::PageableCopy, work.name);
    if (work.usesDefaultStream) note(work.cause, Fault::DefaultStream, work.name);
    const std::scoped_lock lock(mutex_);
    if (work.cause.isTimed) busy_[work.device].add(work.start, work.end);
  }

  std::mutex mutex_;
  std::map<std::tuple<std::string, Fault, std::string>, std::uint64_t> counts_;
  std::map<std::uint32_t, BusyTime> busy_;  // by device
  std::atomic<std::uint64_t> lost_ = 0;
  Listening listening_{*this};
  std::unique_ptr<DeviceProbe> probe_;  // last, since it reports until it is gone
};

// On a shared GPU, the pool can still be growing after less than a second.
void addWarmup(JobFile& job) {
  const JobFile::Section* process = job.find("process");
  if (process != nullptr && process->find("warmup") != nullptr) return;
  if (checkJob(job).warmupSeconds >= 1) return;
  job.setFromText("process.warmup_seconds", "1", "the audit's warm-up");
}

}  // namespace

std::string Audit::toText() const {
  std::string text;
  for (const Device& device : devices) {
    text += fmt::format("GPU {} was busy for {:.1f}% of {:.3f} s ({} events)\n", device.index, 100 * device.busyShare,
                        summary.seconds, summary.events);
  }
  if (findings.empty()) {
    return text + "Clean: no blocking wait, pageable copy, driver allocation or use of the default stream\n";
  }
  bench::Table table{{"module", "finding", "times", "what"}};
  std::set<Fault> faults;
  for (const Finding& finding : findings) {
    table.rows.push_back({finding.label, wordingOf(finding.fault).name, std::to_string(finding.count), finding.what});
    faults.insert(finding.fault);
  }
  text += table.toText();
  for (const Fault fault : faults) text += fmt::format("{}: {}.\n", wordingOf(fault).name, wordingOf(fault).advice);
  return text;
}

Audit auditJob(JobFile job) {
  addWarmup(job);
  Auditor auditor;
  return auditor.conclude(bench::runTrial(std::move(job)));
}

}  // namespace penstock::validation
