#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "Validation/Bench/Measurement.h"

namespace penstock::bench {

// What is absent stays as the job has it.
struct ScanSetting {
  std::optional<unsigned> threads;
  std::optional<unsigned> streams;
  std::optional<unsigned> batch;

  std::vector<std::string> options() const;
};

struct ScanRequest {
  std::filesystem::path jobPath;
  JobFile job;                       // with the options applied
  std::vector<std::string> options;  // of `penstock run`
  std::vector<ScanSetting> settings;
  std::vector<std::string> peers;  // shell commands
  RunLength length;
  unsigned repeats;
  std::filesystem::path folder;
};

struct ScanResult {
  struct Point {
    ScanSetting setting;
    std::vector<Summary> runs;  // one for each round; none if it failed
    std::string failure;
  };
  struct Peer {
    std::string command;
    std::vector<ClosingLine> runs;
  };

  std::vector<Point> points;
  std::vector<Peer> peers;
  std::size_t resumedRuns = 0;
};

// Every combination. An empty list stays as the job has it.
std::vector<ScanSetting> combine(const std::vector<unsigned>& threads, const std::vector<unsigned>& streams,
                                 const std::vector<unsigned>& batches);

// Runs every peer and setting once in each round. Each run is kept in the folder, so a scan that was cut short goes on
// from there. A setting that fails is recorded; a peer that fails is an Error.
ScanResult runScan(const ScanRequest& request);
// Once the results are written, so that the next scan measures anew.
void forgetRuns(const ScanRequest& request);

}  // namespace penstock::bench
