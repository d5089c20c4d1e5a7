#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "Framework/Component.h"
#include "Framework/JobFile.h"

namespace penstock {

// Warm-up is left out of everything but the memory peaks.
struct Summary {
  static constexpr int formatVersion = 1;

  struct Module {
    std::string label;
    std::string type;
    std::string backend;
    double hostSeconds = 0;  // in produce, acquire or consume, added over the threads
    std::vector<std::pair<std::string, std::string>> results;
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
  std::vector<SkippedEvent> skipped;  // by number

  double eventsPerSecond() const { return seconds > 0 ? static_cast<double>(events) / seconds : 0; }
  std::string toText() const;
  std::string toJson() const;
};

// Loads the plugins installed with Penstock, and those in the folders of PENSTOCK_PLUGIN_PATH. Later calls do nothing.
void loadPlugins();

// Throws UsageError with every fault of the job file, or Error with the first cause of a failure.
// Under mpirun, all ranks call it, and only rank 0 gets the whole job's summary.
Summary runJob(const JobFile& job);

}  // namespace penstock
