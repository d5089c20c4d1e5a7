#include "Validation/Bench/Scan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Framework/Command/Terminal.h"
#include "Framework/Error.h"
#include "Validation/Bench/ChildProcess.h"
#include "Validation/Bench/Fingerprint.h"
#include "Validation/Bench/Results.h"
#include "Validation/Bench/Trial.h"

namespace penstock::bench {
namespace {

namespace fs = std::filesystem;

fs::path storeOf(const ScanRequest& request) { return request.folder / "unfinished-scan"; }

std::vector<std::optional<unsigned>> choicesFrom(const std::vector<unsigned>& values) {
  if (values.empty()) return {std::nullopt};
  return {values.begin(), values.end()};
}

class Scanner {
 public:
  explicit Scanner(const ScanRequest& request) : request_(&request), inputs_(request.folder) {
    inputs_.addMachine().addBuild(thisProgram()).addJob(request.job);
    for (const ScanSetting& setting : request.settings) result_.points.push_back({setting, {}, {}});
    for (const std::string& command : request.peers) result_.peers.push_back({command, {}});
  }

  ScanResult run() {
    fs::create_directories(storeOf(*request_));
    const std::size_t peers = result_.peers.size();
    const std::size_t entries = peers + result_.points.size();
    for (unsigned round = 0; round < request_->repeats; ++round) {
      for (std::size_t turn = 0; turn < entries; ++turn) {
        // Odd rounds go backwards, so that a drift of the machine favours nobody.
        const std::size_t entry = round % 2 == 0 ? turn : entries - 1 - turn;
        const std::string outcome = entry < peers ? runPeer(entry, round) : runPoint(entry - peers, round);
        printMessage(fmt::format("[{}/{}] {}", round * entries + turn + 1, request_->repeats * entries, outcome));
      }
    }
    return std::move(result_);
  }

 private:
  fs::path storedAt(const Invocation& invocation, unsigned round) const {
    return storeOf(*request_) /
           fmt::format("{}-{}.run", Fingerprint(inputs_).addText(invocation.toText()).toText(), round);
  }

  bool isResumed(const fs::path& stored) {
    const bool found = fs::exists(stored);
    if (found) ++result_.resumedRuns;
    return found;
  }

  std::string runPeer(std::size_t index, unsigned round) {
    ScanResult::Peer& peer = result_.peers[index];
    const Invocation invocation = throughShell(peer.command);
    const fs::path stored = storedAt(invocation, round);
    const ChildResult child = isResumed(stored) ? ChildResult{0, readWholeFile(stored)} : runChild(invocation);
    const std::optional<ClosingLine> line = findClosingLine(child.output);
    if (child.status != 0 || !line) {
      throw Error(
          fmt::format("a peer must succeed, and print 'Processed N events in S seconds, throughput R events/s', but {}",
                      child.describe(invocation)));
    }
    if (!exists(stored)) writeResult(stored, child.output);
    peer.runs.push_back(*line);
    return fmt::format("peer {}: {:.1f} events/s", index + 1, line->eventsPerSecond);
  }

  std::string runPoint(std::size_t index, unsigned round) {
    ScanResult::Point& point = result_.points[index];
    const std::string name = fmt::format("{}", fmt::join(point.setting.options(), " "));
    if (!point.failure.empty()) return name + ": left out, since it failed";
    Invocation invocation{{thisProgram(), "run", request_->jobPath, scratchOption(request_->folder)}};
    for (const auto& options : {request_->options, point.setting.options(), request_->length.options()}) {
      invocation.words.insert(invocation.words.end(), options.begin(), options.end());
    }
    const fs::path stored = storedAt(invocation, round);
    if (!isResumed(stored)) {
      if (const ChildResult child = runTimedTrial(invocation, request_->folder, stored); child.status != 0) {
        point.failure = child.describe(invocation);
        point.runs.clear();
        return name + ": failed";
      }
    }
    point.runs.push_back(readSummary(stored));
    return fmt::format("{}: {:.1f} events/s", name, point.runs.back().eventsPerSecond());
  }

  const ScanRequest* request_;
  Fingerprint inputs_;
  ScanResult result_;
};

}  // namespace

std::vector<std::string> ScanSetting::options() const {
  std::vector<std::string> words;
  if (threads) words.push_back(fmt::format("--threads={}", *threads));
  if (streams) words.push_back(fmt::format("--streams={}", *streams));
  if (batch) words.push_back(fmt::format("--batch={}", *batch));
  return words;
}

std::vector<ScanSetting> combine(const std::vector<unsigned>& threads, const std::vector<unsigned>& streams,
                                 const std::vector<unsigned>& batches) {
  constexpr std::size_t mostSettings = 1000;
  const std::size_t count = choicesFrom(threads).size() * choicesFrom(streams).size() * choicesFrom(batches).size();
  if (count > mostSettings) {
    throw UsageError(fmt::format("the lists make {} settings; a scan may have at most {}", count, mostSettings));
  }
  std::vector<ScanSetting> settings;
  for (const auto threadCount : choicesFrom(threads)) {
    for (const auto streamCount : choicesFrom(streams)) {
      for (const auto batch : choicesFrom(batches)) settings.push_back({threadCount, streamCount, batch});
    }
  }
  return settings;
}

ScanResult runScan(const ScanRequest& request) { return Scanner(request).run(); }

void forgetRuns(const ScanRequest& request) { fs::remove_all(storeOf(request)); }

}  // namespace penstock::bench
