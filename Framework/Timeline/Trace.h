#pragma once

// What --trace records: the spans and the device work of one job, after its warm-up.

#include <atomic>
#include <deque>
#include <filesystem>
#include <mutex>

#include "Framework/OutputFile.h"
#include "Framework/Timeline/DeviceProbe.h"

namespace penstock::detail {

struct TraceRecords {
  static constexpr int formatVersion = 1;

  struct ClosedSpan : Span {
    std::uint64_t end;
  };
  struct Thread {
    std::string name;
    std::deque<ClosedSpan> spans;
  };

  std::uint64_t start = 0;
  std::deque<Thread> threads;
  std::deque<DeviceWork> deviceWork;
  std::vector<std::string> omissions;  // what the trace lacks, and why
};

// In the Trace Event Format, which Perfetto reads.
void writeTrace(const TraceRecords& records, OutputFile& file);
bool isTrace(const std::filesystem::path& path);

// A line for each GPU, on the share of the time in which it ran at least one kernel.
std::string describeBusyTime(const TraceRecords& records);

// Make it before the job runs, and commit it afterwards.
class Trace : public Observer {
 public:
  static constexpr std::uint64_t defaultMostRecords = 1'000'000;

  explicit Trace(const std::filesystem::path& path, std::uint64_t mostRecords = defaultMostRecords);

  void beginJob(const JobGraph& graph) override;
  void beginTimedEvents() override { records_.start = timelineNow(); }
  void leave(const Span& span) override;

  void commit();
  // After commit.
  const TraceRecords& records() const { return records_; }

 private:
  static constexpr std::uint64_t never = ~std::uint64_t{0};

  bool admits(std::uint64_t start);
  TraceRecords::Thread& thisThread();

  OutputFile file_;
  std::uint64_t mostRecords_;
  std::uint64_t serial_;
  std::atomic<std::uint64_t> admitted_ = 0;
  std::atomic<std::uint64_t> fullSince_ = never;
  std::atomic<std::uint64_t> lost_ = 0;
  std::mutex threadsMutex_;
  std::mutex deviceMutex_;
  TraceRecords records_;
  Listening listening_{*this};
  std::unique_ptr<DeviceProbe> probe_;  // last, since it reports until it is gone
};

}  // namespace penstock::detail
