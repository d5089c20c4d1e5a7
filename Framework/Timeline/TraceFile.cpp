// Writes a trace one event at a time, since a tree of the whole file would take ten times the memory of its records.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <utility>

#include "Framework/Support/Json.h"
#include "Framework/Timeline/Trace.h"

namespace penstock::detail {
namespace {

constexpr unsigned hostProcess = 1;
constexpr unsigned firstDeviceProcess = 2;
// Apart from each other and from the processes, since Perfetto may know a row by its number alone.
constexpr unsigned firstThreadRow = 10'000;
constexpr unsigned firstStreamRow = 100'000;

// The device's clock is matched to the host's only roughly, so its first work may seem to come before the start.
std::string microsecondsTo(std::uint64_t end, std::uint64_t start) {
  const std::uint64_t nanoseconds = std::max(end, start) - start;
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

std::string causeFields(const Cause& cause) {
  std::string fields = R"("module":)" + jsonText(cause.module);
  if (cause.slot == Cause::noSlot) return fields;
  return fmt::format(R"({},"slot":{},"event":{},"last_event":{})", fields, cause.slot, cause.firstEvent,
                     cause.lastEvent);
}

std::string workFields(const DeviceWork& work) {
  const std::string shared = fmt::format(R"({},"replayed":{})", causeFields(work.cause), work.wasReplayed);
  if (work.kind != DeviceWork::Kind::Kernel) {
    return fmt::format(R"({},"bytes":{},"pageable":{})", shared, work.bytes, work.usesPageableMemory);
  }
  return fmt::format(R"({},"registers":{},"local_bytes":{},"shared_bytes":{},"grid":[{}],"block":[{}])", shared,
                     work.registers, work.localBytes, work.sharedBytes, fmt::join(work.grid, ","),
                     fmt::join(work.block, ","));
}

std::string streamName(const DeviceWork& work) {
  if (work.usesDefaultStream) return "default stream";
  if (work.cause.slot == Cause::noSlot) return fmt::format("stream {}", work.stream);
  return fmt::format("slot {}", work.cause.slot);
}

class TraceWriter {
 public:
  TraceWriter(const TraceRecords& records, OutputFile& file) : records_(&records), file_(&file) {}

  void write() {
    file_->write(fmt::format(R"({{"format":{},"omissions":{},"traceEvents":[)", TraceRecords::formatVersion,
                             jsonText(records_->omissions)));
    writeThreads();
    writeDevices();
    for (auto& [slot, stops] : stopsBySlot_) writeFlows(stops);
    file_->write("\n]}\n");
  }

 private:
  struct Row {
    unsigned process;
    unsigned thread;
    auto operator<=>(const Row&) const = default;
  };
  // A span that an arrow may touch.
  struct Stop {
    const Span* span;
    Row row;
  };

  void writeEvent(char type, std::string_view name, Row row, std::string_view fields) {
    file_->write(fmt::format(R"({}{{"ph":"{}","name":{},"pid":{},"tid":{},{}}})", std::exchange(separator_, ",\n"),
                             type, jsonText(name), row.process, row.thread, fields));
  }

  void writeName(const char* what, Row row, std::string_view name) {
    writeEvent('M', what, row, fmt::format(R"("args":{{"name":{}}})", jsonText(name)));
  }

  void writeSlice(std::string_view name, const char* category, Row row, std::uint64_t start, std::uint64_t end,
                  std::string_view arguments) {
    writeEvent('X', name, row,
               fmt::format(R"("cat":"{}","ts":{},"dur":{},"args":{{{}}})", category,
                           microsecondsTo(start, records_->start), microsecondsTo(end, start), arguments));
  }

  void writeThreads() {
    writeName("process_name", {hostProcess, hostProcess}, "host");
    Row row{hostProcess, firstThreadRow};
    for (const TraceRecords::Thread& thread : records_->threads) {
      ++row.thread;
      writeName("thread_name", row, thread.name);
      for (const TraceRecords::ClosedSpan& span : thread.spans) {
        writeSlice(span.name, phaseName(span.phase), row, span.start, span.end, causeFields(span.cause));
        if (span.phase == Phase::Chain || span.phase == Phase::Callback || span.readsDeviceResults) {
          stopsBySlot_[span.cause.slot].push_back({&span, row});
        }
      }
    }
  }

  void writeDevices() {
    std::map<Row, std::vector<const DeviceWork*>> streams;
    for (const DeviceWork& work : records_->deviceWork) {
      streams[{firstDeviceProcess + work.device, firstStreamRow + work.stream}].push_back(&work);
    }
    unsigned lastProcess = hostProcess;
    for (auto& [row, stream] : streams) {
      if (std::exchange(lastProcess, row.process) != row.process) {
        writeName("process_name", {row.process, row.process}, fmt::format("GPU {}", row.process - firstDeviceProcess));
      }
      writeStream(row, stream);
    }
  }

  // On a busy GPU a kernel's end may be stamped after the next one's start, and Perfetto drops slices that overlap.
  void writeStream(Row row, std::vector<const DeviceWork*>& stream) {
    static constexpr std::array categories{"kernel", "copy", "fill"};
    std::ranges::sort(stream, {}, &DeviceWork::start);
    writeName("thread_name", row, streamName(*stream.front()));
    for (std::size_t index = 0; index < stream.size(); ++index) {
      const DeviceWork& work = *stream[index];
      const std::uint64_t end = index + 1 < stream.size() ? std::min(work.end, stream[index + 1]->start) : work.end;
      writeSlice(work.name, categories.at(static_cast<std::size_t>(work.kind)), row, work.start, end, workFields(work));
    }
  }

  // From each chain to its callback, and on to the first span that reads its results, if there is one.
  void writeFlows(std::vector<Stop>& stops) {
    std::ranges::sort(stops, {}, [](const Stop& stop) { return stop.span->start; });
    const Stop* chain = nullptr;
    for (std::size_t index = 0; index < stops.size(); ++index) {
      const Stop& stop = stops[index];
      if (stop.span->phase == Phase::Chain) chain = &stop;
      if (stop.span->phase != Phase::Callback || chain == nullptr) continue;
      const bool isRead = index + 1 < stops.size() && stops[index + 1].span->readsDeviceResults;
      ++flows_;
      writeFlow('s', *chain);
      writeFlow(isRead ? 't' : 'f', stop);
      if (isRead) writeFlow('f', stops[index + 1]);
    }
  }

  void writeFlow(char type, const Stop& stop) {
    writeEvent(type, "batch", stop.row,
               fmt::format(R"("cat":"flow","id":{},"bp":"e","ts":{})", flows_,
                           microsecondsTo(stop.span->start + 1, records_->start)));
  }

  const TraceRecords* records_;
  OutputFile* file_;
  const char* separator_ = "\n";
  std::map<std::uint32_t, std::vector<Stop>> stopsBySlot_;
  std::uint64_t flows_ = 0;
};

}  // namespace

void writeTrace(const TraceRecords& records, OutputFile& file) { TraceWriter(records, file).write(); }

bool isTrace(const std::filesystem::path& path) {
  const std::string expected = fmt::format(R"({{"format":{},"omissions":[)", TraceRecords::formatVersion);
  std::string start(expected.size(), ' ');
  return std::ifstream(path).read(start.data(), std::ssize(start)) && start == expected;
}

}  // namespace penstock::detail
