#pragma once

// What the timeline tests share.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "Framework/JobFile.h"

namespace penstock::test {

// Samples, and one module labelled "planted", whose section holds `keys`.
JobFile jobWith(const std::string& keys, const std::string& process);

struct TraceEvent {
  char type;
  std::string name;
  std::string category;
  std::string row;     // the name of its thread or stream
  std::int64_t start;  // nanoseconds
  std::int64_t end;
  std::int64_t flow;
  std::map<std::string, std::string> arguments;  // text as it is, and the rest as JSON
};

struct ParsedTrace {
  explicit ParsedTrace(const std::string& text);

  std::vector<TraceEvent> named(const std::string& name) const;
  // For each arrow, the slices that it passes through.
  std::vector<std::vector<TraceEvent>> flows() const;
  // Perfetto drops a slice that overlaps another of its row without lying inside it.
  bool slicesNest() const;

  std::int64_t format;
  std::vector<std::string> omissions;
  std::vector<TraceEvent> slices;
  std::vector<TraceEvent> flowPoints;
};

ParsedTrace traceOf(const JobFile& job, std::uint64_t mostRecords = 100'000);

}  // namespace penstock::test
