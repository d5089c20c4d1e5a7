#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "Framework/Setup.h"

namespace penstock {

// Warm-up is left out of everything but the memory peaks.
struct Summary {
  static constexpr int formatVersion = 1;
  static constexpr std::size_t mostSkippedListed = 10'000;
  static constexpr std::uint64_t mostFileBytes = 64 << 20;
  static constexpr std::string_view pageTitle = "Penstock job";

  struct Module {
    std::string label;
    std::string type;
    std::string backend;
    double hostSeconds = 0;                                    // in produce, acquire or consume, added over the threads
    std::vector<std::pair<std::string, std::string>> results;  // as they are printed
    // Those that are numbers, by the same names.
    std::map<std::string, Results::Count> counts{};
    std::map<std::string, Measurement> measurements{};
  };
  struct Filter {
    std::string module;
    std::string output;
    std::uint64_t seen = 0;
    std::uint64_t accepted = 0;
  };
  struct Path {
    std::string name;
    std::uint64_t accepted = 0;
    std::uint64_t unique = 0;  // that no other path of its menu accepts
    // Of the modules that it needs, on the host, and of the device chains that they are in, until their callbacks.
    double seconds = 0;
    double secondsVariance = 0;
    std::vector<std::uint64_t> overlaps{};  // the events that it shares with each earlier path
  };
  struct Menu {
    std::string module;
    std::uint64_t events = 0;    // of the job, without the skipped ones
    std::uint64_t seen = 0;      // which passed the menu's own filters
    std::uint64_t accepted = 0;  // by any path
    std::vector<Path> paths{};
  };
  struct Warning {
    std::string module;
    std::string message;
    std::uint64_t count = 0;
    std::uint64_t firstEvent = 0;
  };
  // Of a batch, in seconds, from before the source reads it until the outputs have seen it.
  struct Latency {
    double median = 0;
    double percentile90 = 0;
    double percentile99 = 0;
    double longest = 0;
  };

  std::uint64_t events = 0;         // of this run, with the skipped and rejected ones
  std::uint64_t resumedEvents = 0;  // that earlier runs had stored
  double seconds = 0;
  double cpuSeconds = 0;
  Latency latency;
  unsigned ranks = 1;
  unsigned cores = 0;                  // that the process may use
  std::uint64_t memoryLimitBytes = 0;  // its share of what the machine and its cgroup allow
  unsigned threads = 0;
  unsigned streams = 0;
  unsigned batch = 0;
  std::vector<std::string> devices;
  std::vector<Module> modules;
  double transferSeconds = 0;  // host time spent staging copies, and launching them and replayed chains
  std::uint64_t redoneChains = 0;
  std::uint64_t replayedChains = 0;
  std::uint64_t driverAllocations = 0;
  std::uint64_t peakHostBytes = 0;
  std::uint64_t peakDeviceBytes = 0;
  std::uint64_t peakPinnedBytes = 0;
  std::vector<Warning> warnings;
  std::vector<Filter> filters;
  std::vector<Menu> menus;
  std::uint64_t skippedEvents = 0;
  std::vector<SkippedEvent> skipped;  // the first, by number; of a group that fails alone, only the one that failed it
  std::uint64_t skippedEarlier = 0;   // by the jobs that made its input
  std::string undone;                 // empty if all its work is done; otherwise what is not, and what to do
  std::string traceNote;
  Provenance provenance;  // only in a summary's file

  double eventsPerSecond() const { return seconds > 0 ? static_cast<double>(events) / seconds : 0; }
  std::string toText() const;
  std::string toJson() const;
  // A whole page.
  std::string toHtml() const;
  // Throws Error for anything else.
  static Summary fromJson(std::string_view text);
  // Of another rank or shard of the same job. Peaks and latencies are the worst of the two, and `seconds` stays.
  void add(const Summary& other);
  // Internal: words each filter's counts as a result of its module.
  void describeFilters();
};

}  // namespace penstock
