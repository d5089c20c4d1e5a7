#include <fmt/format.h>

#include <algorithm>

#include "Framework/Command.h"
#include "Framework/Command/Terminal.h"
#include "Framework/JobGraph.h"
#include "Framework/Parallel.h"
#include "Validation/Bench/Results.h"
#include "Validation/Bench/ScanReport.h"

namespace penstock::bench {
namespace {

std::vector<unsigned> listOf(const CommandLine& line, const std::string& flag, JobFile job) {
  std::vector<unsigned> values;
  for (const std::int64_t value : line.integers(flag, 0, std::numeric_limits<int>::max())) {
    if (std::ranges::count(values, value) == 0) values.push_back(static_cast<unsigned>(value));
  }
  if (values.empty()) return values;
  job.set("process." + flag, std::int64_t{std::ranges::max(values)}, "--" + flag);
  checkJob(job);
  return values;
}

std::vector<ScanSetting> chooseSettings(const CommandLine& line, const JobFile& job) {
  if (line.has("threads") || line.has("streams") || line.has("batch")) {
    return combine(listOf(line, "threads", job), listOf(line, "streams", job), listOf(line, "batch", job));
  }
  if (!checkJob(job).chains.empty()) return combine({}, {2, 4, 6, 8, 16}, {1, 8, 32, 64});
  std::vector<unsigned> threads;
  for (unsigned count = 1; count < coreCount(); count *= 2) threads.push_back(count);
  threads.push_back(coreCount());
  return combine(threads, {}, {});
}

ScanRequest readRequest(const CommandLine& line) {
  ScanRequest request{};
  request.jobPath = line.text("job").value();
  request.job = JobFile::read(request.jobPath);
  for (const std::string& assignment : line.texts("set")) request.options.push_back("--set=" + assignment);
  for (const std::string flag : {"backend", "devices", "memory", "warmup"}) {
    if (line.has(flag)) request.options.push_back(fmt::format("--{}={}", flag, line.text(flag).value()));
  }
  CommandLine passedOn("bench", "", request.options);
  if (passedOn.jobOptions().parse()) passedOn.applyJobOptions(request.job);
  request.settings = chooseSettings(line, request.job);
  for (const std::string& peer : line.texts("peer")) {
    if (std::ranges::count(request.peers, peer) == 0) request.peers.push_back(peer);
  }
  request.length = {line.real("seconds", 0.001, 86400).value_or(2), line.integer("events", 1).value_or(0)};
  request.repeats = static_cast<unsigned>(line.integer("repeats", 1, 1000).value_or(3));
  request.folder = line.text("output").value_or("bench-results");
  return request;
}

int bench(CommandLine& line) {
  line.positional("job", "A TOML job file")
      .option("threads", "LIST", "Worker threads to try, such as 1,2,4; 0 lets the job choose")
      .option("streams", "LIST", "Slots in flight to try")
      .option("batch", "LIST", "Events in a slot to try; with none of the three lists, a usual scan is chosen")
      .option("repeats", "N", "Runs of each setting (default 3)")
      .option("seconds", "S", "Length of each run, after a fifth as long of warm-up (default 2)")
      .option("events", "N", "Time this many events in each run instead")
      .option("peer", "COMMAND", "Also run this shell command, which prints Patatrack's closing line; may be repeated")
      .option("output,o", "DIR", "Folder for bench.csv, bench.svg and an unfinished scan (default bench-results)")
      .flag("fresh", "Do not resume an interrupted scan")
      .flag("overwrite", "Replace files of those names that no scan wrote")
      .option("set", "KEY=VALUE", "As for `penstock run`")
      .option("backend", "NAME", "As for `penstock run`")
      .option("devices", "LIST", "As for `penstock run`")
      .option("memory", "SIZE", "As for `penstock run`")
      .option("warmup", "N", "Events to run before the timed warm-up");
  if (!line.parse()) return 0;
  const ScanRequest request = readRequest(line);
  OutputFile table = claimResult(request.folder / "bench.csv", "format,");
  OutputFile plot = claimResult(request.folder / "bench.svg", "<svg ");
  if (line.has("fresh")) forgetRuns(request);
  const ScanResult result = runScan(request);

  const auto hasFailed = [](const ScanResult::Point& point) { return point.runs.empty(); };
  const auto working = std::ranges::find_if_not(result.points, hasFailed);
  if (working == result.points.end()) throw Error("every setting failed; the first: " + result.points.front().failure);
  fmt::print("{}", scanText(result));
  table.write(scanCsv(result));
  plot.write(scanPlot(result, request.job.name).toSvg());
  for (OutputFile* file : {&table, &plot}) file->commit();
  forgetRuns(request);
  fmt::print("Wrote bench.csv and bench.svg in {}\n", request.folder.string());
  std::fflush(stdout);
  if (const auto advice = request.length.shortfall(working->runs.front())) printMessage("warning: " + *advice);
  for (const ScanResult::Point& point : result.points) {
    if (hasFailed(point)) printMessage("error: a setting failed: " + point.failure);
  }
  return std::ranges::any_of(result.points, hasFailed) ? 1 : 0;
}
PENSTOCK_COMMAND("bench", "Measure a job's throughput over threads, streams and batch sizes", bench);

}  // namespace
}  // namespace penstock::bench
