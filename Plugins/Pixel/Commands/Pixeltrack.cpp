// `penstock pixeltrack`: the pixel job behind the command line of the Patatrack benchmark, pixeltrack-standalone.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "Framework/Command.h"
#include "Framework/Parallel.h"
#include "Plugins/Pixel/Commands/PatatrackChoices.h"

namespace penstock::pixel {
namespace {

struct Stage {
  const char* label;
  const char* type;
  const char* inputKey;
};

// Each reads the one before it.
constexpr std::array stages{Stage{"digis", "PixelUnpacker", "raw"}, Stage{"clusters", "PixelClusterizer", "digis"},
                            Stage{"hits", "PixelHitFinder", "clusters"}, Stage{"tracks", "PixelTrackFinder", "hits"},
                            Stage{"vertices", "PixelVertexFinder", "tracks"}};
constexpr std::size_t stagesToHits = 3;
constexpr const char* histogramFile = "histograms_penstock.txt";

void declareFlags(CommandLine& line) {
  line.option("data", "DIR", "The folder with raw.bin and the conditions (default: data, beside the program)")
      .option("numberOfThreads", "N", "Worker threads; 0, the default, is one for each core")
      .option("numberOfStreams", "N", "Batches in flight; 0 is one for each thread (default: automatic)")
      .option("warmupEvents", "N", "Events to run before the clock starts")
      .option("maxEvents", "N", "Events to time, cycling through the file (default: each event once)")
      .option("runForMinutes", "N", "Cycle through the file for N minutes")
      .flag("transfer", "Copy the tracks and vertices (or, with --upTo, the last stage) to the host")
      .flag("validation", "Compare each event's counts with the reference counts of the data folder")
      .flag("histogram", fmt::format("Write {}", histogramFile))
      .flag("empty", "Run the source alone")
      .option("upTo", "STAGE", "Stop after hits, tracks or vertices (the default)")
      .option("dump", "DIR", "Write each event's objects, and counts.csv, into DIR")
      .runOptions();
}

// Patatrack reads a negative number as "not given".
std::optional<std::int64_t> limitOf(const CommandLine& line, const std::string& name) {
  const std::optional<std::int64_t> value = line.integer(name);
  return value >= 0 ? value : std::nullopt;
}

void refuseConflicts(const CommandLine& line) {
  const auto given = [&](const std::string& name) {
    return name == "maxEvents" || name == "runForMinutes" ? limitOf(line, name).has_value() : line.has(name);
  };
  constexpr std::pair<const char*, const char*> conflicts[] = {{"numberOfThreads", "threads"},
                                                               {"numberOfStreams", "streams"},
                                                               {"warmupEvents", "warmup"},
                                                               {"maxEvents", "events"},
                                                               {"runForMinutes", "maxEvents"},
                                                               {"runForMinutes", "events"},
                                                               {"runForMinutes", "dump"},
                                                               {"empty", "validation"},
                                                               {"empty", "histogram"},
                                                               {"empty", "dump"},
                                                               {"empty", "upTo"}};
  for (const auto& [one, other] : conflicts) {
    if (given(one) && given(other)) {
      throw UsageError(fmt::format("--{} and --{} cannot be given together: leave one out", one, other));
    }
  }
}

std::filesystem::path dataDirectory(const CommandLine& line) {
  const std::optional<std::string> given = line.text("data");
  std::filesystem::path directory =
      given ? std::filesystem::path(*given) : std::filesystem::read_symlink("/proc/self/exe").parent_path() / "data";
  std::error_code ignored;
  if (!std::filesystem::is_directory(directory, ignored)) {
    throw UsageError(fmt::format(
        "there is no data folder at {}. Name one with --data, or make one with `penstock simulate-pixel DIR`",
        directory.string()));
  }
  return directory;
}

std::span<const Stage> chosenStages(const CommandLine& line) {
  if (line.has("empty")) return {};
  const std::string last = line.text("upTo").value_or(stages.back().label);
  for (std::size_t count = stagesToHits; count <= stages.size(); ++count) {
    if (last == stages[count - 1].label) return {stages.data(), count};
  }
  throw UsageError(fmt::format("--upTo takes hits, tracks or vertices, not '{}'", last));
}

Value labelsOf(std::span<const Stage> chosen) {
  Value::List labels;
  for (const Stage& stage : chosen) labels.emplace_back(std::string(stage.label));
  return {std::move(labels)};
}

void setConcurrency(const CommandLine& line, JobFile& job) {
  const std::optional<std::int64_t> threads = line.integer("numberOfThreads");
  if (threads) job.set("process.threads", *threads, "--numberOfThreads");
  if (const std::optional<std::int64_t> streams = line.integer("numberOfStreams")) {
    const std::int64_t workers = threads.value_or(line.integer("threads").value_or(0));
    const std::int64_t oneForEachWorker = workers > 0 ? workers : coreCount();
    job.set("process.streams", *streams == 0 ? oneForEachWorker : *streams, "--numberOfStreams");
  }
}

void setDuration(const CommandLine& line, JobFile& job) {
  if (const auto warmup = limitOf(line, "warmupEvents")) job.set("process.warmup", *warmup, "--warmupEvents");
  const std::optional<std::int64_t> events = limitOf(line, "maxEvents");
  if (events) job.set("process.events", *events, "--maxEvents");
  // As in Patatrack, no minutes at all is one pass over the file.
  const std::int64_t minutes = limitOf(line, "runForMinutes").value_or(0);
  if (minutes > 0) job.set("process.seconds", 60 * static_cast<double>(minutes), "--runForMinutes");
  job.set("source.cycle", events || limitOf(line, "events") || minutes > 0, "pixeltrack");
}

void addModules(const CommandLine& line, std::span<const Stage> chosen, JobFile& job) {
  std::string previous = "source";
  for (const Stage& stage : chosen) {
    job.set(fmt::format("modules.{}.type", stage.label), std::string(stage.type), "pixeltrack");
    job.set(fmt::format("modules.{}.{}", stage.label, stage.inputKey), previous, "pixeltrack");
    chooseAsPatatrack(stage.label, job);
    previous = stage.label;
  }
  if (chosen.empty()) return;
  job.set("process.keep", labelsOf(chosen.size() > stagesToHits ? chosen.subspan(stagesToHits) : chosen.last(1)),
          "pixeltrack");
  job.set("process.transfer", line.has("transfer"), "--transfer");
}

void addOutputs(const CommandLine& line, std::span<const Stage> chosen, const std::string& data, JobFile& job) {
  const auto add = [&](const std::string& flag, const char* type, const char* pathKey, const std::string& path) {
    if (!line.has(flag)) return;
    job.set(fmt::format("outputs.{}.type", flag), std::string(type), "--" + flag);
    job.set(fmt::format("outputs.{}.keep", flag), labelsOf(chosen), "--" + flag);
    job.set(fmt::format("outputs.{}.{}", flag, pathKey), path, "--" + flag);
  };
  add("dump", "PixelCsvOutput", "directory", line.text("dump").value_or(""));
  add("histogram", "PixelHistograms", "path", histogramFile);
  // Last, so that the files are written even if it fails the job.
  add("validation", "PixelCountValidator", "directory", data);
}

void printClosingLine(const Summary& summary) {
  const double threadSeconds = summary.seconds * summary.threads;
  fmt::print("Processed {} events in {:e} seconds, throughput {:g} events/s, CPU usage per thread: {:.1f}%\n",
             summary.events, summary.seconds, summary.eventsPerSecond(),
             threadSeconds > 0 ? 100 * summary.cpuSeconds / threadSeconds : 0);
}

int pixeltrack(CommandLine& line) {
  declareFlags(line);
  if (!line.parse()) return 0;
  refuseConflicts(line);
  const std::span<const Stage> chosen = chosenStages(line);
  const std::string data = dataDirectory(line).string();

  JobFile job = JobFile::parse("source = { type = 'PixelRawFile', preload = true }", "pixeltrack");
  job.set("source.directory", data, "--data");
  setConcurrency(line, job);
  setDuration(line, job);
  addModules(line, chosen, job);
  addOutputs(line, chosen, data, job);
  printClosingLine(line.run(std::move(job)));
  return 0;
}

PENSTOCK_COMMAND("pixeltrack", "Reconstructs pixel tracks and vertices, with the Patatrack benchmark's flags",
                 pixeltrack);

}  // namespace
}  // namespace penstock::pixel
