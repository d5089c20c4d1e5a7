#include "Framework/Command.h"
#include "Plugins/Pixel/Commands/PatatrackChoices.h"

namespace penstock::pixel {
namespace {

// The reference counts come from the CPU, so that validating a GPU against them proves something.
constexpr std::string_view folderJob = R"(format = 1
process = { backend = "cpu", events = 100 }
source = { type = "PixelSimulation" }

[modules]
digis = { type = "PixelUnpacker", raw = "source" }
clusters = { type = "PixelClusterizer", digis = "digis" }
hits = { type = "PixelHitFinder", clusters = "clusters" }
tracks = { type = "PixelTrackFinder", hits = "hits" }
vertices = { type = "PixelVertexFinder", tracks = "tracks" }

[outputs.folder]
type = "PixelDataFolder"
raw = "source"
digis = "digis"
hits = "hits"
tracks = "tracks"
vertices = "vertices"
)";

int simulatePixel(CommandLine& line) {
  line.positional("DIR", "The folder to write; it must be new or empty")
      .option("pileup", "N", "Mean number of soft collisions in an event (50)")
      .option("seed", "N", "Another seed gives other events (1)")
      .runOptions();
  if (!line.parse()) return 0;
  if (line.integer("events").value_or(1) < 1) throw UsageError("--events must be at least 1");

  JobFile job = JobFile::parse(folderJob, "simulate-pixel");
  for (const char* label : {"tracks", "vertices"}) chooseAsPatatrack(label, job);
  job.set("outputs.folder.directory", line.text("DIR").value_or(""), "DIR");
  line.copyTo(job, "pileup", "source.pileup");
  line.copyTo(job, "seed", "source.seed");
  line.run(std::move(job));
  return 0;
}

PENSTOCK_COMMAND("simulate-pixel", "Write simulated events, 100 by default, as a Patatrack data folder", simulatePixel);

}  // namespace
}  // namespace penstock::pixel
