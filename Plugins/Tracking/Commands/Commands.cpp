#include <fmt/format.h>

#include "Framework/Command.h"
#include "Plugins/Tracking/Events/EventFiles.h"

namespace penstock::tracking {
namespace {

constexpr std::string_view tuneJob = R"(format = 1
source = { type = "TrackingCsvEvents", truth = true, shape_only = true }
outputs.tuning = { type = "TrackingTuner", events = "source" }
)";

constexpr std::string_view trackmlJob = R"(format = 1
source = { type = "TrackingCsvEvents" }
modules.tracks = { type = "TrackingFinder", hits = "source" }
outputs.answer = { type = "TrackingAnswer", hits = "source", tracks = "tracks" }
)";

constexpr std::string_view simulationJob = R"(format = 1
process = { events = 4 }
source = { type = "TrackingSimulation" }
outputs.folder = { type = "TrackingEventFolder", hits = "source", truth = "source" }
)";

CommandLine& detectorOptions(CommandLine& line) {
  return line.option("detector", "FILE", "A detector file (.toml), or a table of modules such as detectors.csv")
      .option("volumes", "LIST", "Use only these volumes, such as 7,8,9");
}

void copyDetector(const CommandLine& line, JobFile& job, const std::string& section) {
  job.set(section + ".detector", line.neededText("detector"), "--detector");
  const std::vector<std::int64_t> volumes = line.integers("volumes", 0, std::numeric_limits<std::uint32_t>::max());
  job.set(section + ".volumes", Value::List(volumes.begin(), volumes.end()), "--volumes");
}

CommandLine& alignmentOption(CommandLine& line) {
  return line.option("alignment", "FILE", "A table of the modules' shifts and turns, in the detector's unit");
}

void copyAlignment(const CommandLine& line, JobFile& job) {
  if (!line.has("alignment")) return;
  job.set("conditions.alignment.type", std::string("TrackingAlignment"), "--alignment");
  job.set("conditions.alignment.path", line.neededText("alignment"), "--alignment");
}

int tune(CommandLine& line) {
  constexpr std::size_t usualEvents = 4;
  line.positional("FOLDER",
                  fmt::format("Events with truth; it learns from the first {}, or as --events says", usualEvents));
  alignmentOption(detectorOptions(line)).option("output,o", "FILE", "The tuning file to write").runOptions();
  if (!line.parse()) return 0;

  JobFile job = JobFile::parse(tuneJob, "tune");
  job.set("source.path", *line.text("FOLDER"), "FOLDER");
  copyDetector(line, job, "source");
  copyDetector(line, job, "outputs.tuning");
  copyAlignment(line, job);
  job.set("outputs.tuning.path", line.neededText("output"), "--output");
  if (listEvents({*line.text("FOLDER")}, true).size() > usualEvents)
    job.set("process.events", std::int64_t{usualEvents}, "tune");
  line.run(std::move(job));
  return 0;
}
PENSTOCK_COMMAND("tune", "Learn how to find tracks in a detector, from a few events with truth", tune);

int trackml(CommandLine& line) {
  line.positional("FOLDER", "Events as NAME-hits.csv, plain or .gz");
  alignmentOption(detectorOptions(line))
      .option("tuning", "FILE", "What `penstock tune` has learnt for this detector")
      .option("output,o", "FILE", "The answer to write: event_id, hit_id and track_id")
      .runOptions();
  if (!line.parse()) return 0;

  JobFile job = JobFile::parse(trackmlJob, "trackml");
  job.set("source.path", *line.text("FOLDER"), "FOLDER");
  copyDetector(line, job, "source");
  job.set("source.tuning", line.neededText("tuning"), "--tuning");
  copyAlignment(line, job);
  job.set("outputs.answer.path", line.neededText("output"), "--output");
  line.run(std::move(job));
  return 0;
}
PENSTOCK_COMMAND("trackml", "Find the tracks in a folder of hits, and write TrackML's answer file", trackml);

int simulateHits(CommandLine& line) {
  line.positional("DIR", "The folder to write; it must be new or empty");
  detectorOptions(line)
      .option("tuning", "FILE", "For the field, the beam and the errors, if the detector does not state them")
      .option("pileup", "N", "Mean number of soft collisions in an event (50)")
      .option("seed", "N", "Another seed gives other events (1)")
      .runOptions();
  if (!line.parse()) return 0;

  JobFile job = JobFile::parse(simulationJob, "simulate-hits");
  copyDetector(line, job, "source");
  if (line.has("tuning")) job.set("source.tuning", line.neededText("tuning"), "--tuning");
  line.copyTo(job, "pileup", "source.pileup");
  line.copyTo(job, "seed", "source.seed");
  job.set("outputs.folder.directory", *line.text("DIR"), "DIR");
  job.set("outputs.folder.unit", readDescription(line.neededText("detector")).unitName, "--detector");
  line.run(std::move(job));
  return 0;
}
PENSTOCK_COMMAND("simulate-hits", "Write simulated events of any detector, 4 by default, as tables of hits and truth",
                 simulateHits);

}  // namespace
}  // namespace penstock::tracking
