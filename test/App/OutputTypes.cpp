#include "test/App/OutputTypes.h"

#include <fmt/format.h>

namespace penstock::test {
namespace {

namespace fs = std::filesystem;

const std::string toPath = "--set=outputs.tested.path=";
const std::string toDirectory = "--set=outputs.tested.directory=";

std::string samplesTo(const std::string& output) {
  return fmt::format("process.events = 6\nsource.type = 'ExampleSource'\noutputs.tested = {{{}}}\n", output);
}

std::string tracksTo(const std::string& output) {
  return fmt::format(R"(
    process.events = 2
    source = {{type = "PixelSimulation", pileup = 2}}
    outputs.tested = {{{}}}
    [modules]
    digis = {{type = "PixelUnpacker", raw = "source"}}
    clusters = {{type = "PixelClusterizer", digis = "digis"}}
    hits = {{type = "PixelHitFinder", clusters = "clusters"}}
    tracks = {{type = "PixelTrackFinder", hits = "hits"}}
    vertices = {{type = "PixelVertexFinder", tracks = "tracks"}})",
                     output);
}

std::string countsOfSummary(const fs::path& file) {
  const Summary summary = Summary::fromJson(readFile(file));
  return fmt::format("{} events, {}", summary.events, summary.modules.back().results.at(0).second);
}

std::string checksumOfEvents(const fs::path& file) {
  JobFile job =
      JobFile::parse("source.type = 'Hdf5Source'\noutputs.sum = {type = 'Checksum', keep = 'source'}", "test");
  job.set("source.path", file.string(), "the test");
  return runJob(job).modules.back().results.at(0).second;
}

std::vector<OutputType> listTypes() {
  const std::string chain = "keep = ['digis', 'clusters', 'hits', 'tracks', 'vertices']";
  const std::string stages = "digis = 'digis', hits = 'hits', tracks = 'tracks', vertices = 'vertices'";
  return {
      {"RowCounts", "", samplesTo("type = 'RowCounts', samples = 'source'"), toPath, "rows.txt"},
      {"RowCountsByShard", "", samplesTo("type = 'RowCountsByShard', samples = 'source'"), toPath, "rows.txt"},
      {"CsvOutput", "", samplesTo("type = 'CsvOutput', keep = 'source'"), toDirectory, "."},
      {.type = "Summary",
       .needs = "",
       .job = samplesTo("type = 'Checksum', keep = 'source'"),
       .pathFlag = "--summary=",
       .name = "summary.json",
       .isReport = true,
       .resultOf = countsOfSummary},
      {.type = "Hdf5Output",
       .needs = "Hdf5Output",
       .job = samplesTo("type = 'Hdf5Output', keep = 'source'"),
       .pathFlag = toPath,
       .name = "events.h5",
       .resultOf = checksumOfEvents},
      {"PixelCsvOutput", "PixelUnpacker", tracksTo("type = 'PixelCsvOutput', " + chain), toDirectory, ".",
       Shards::WriteOwnFiles},
      {"PixelHistograms", "PixelUnpacker", tracksTo("type = 'PixelHistograms', " + chain), toPath, "histograms.txt"},
      {.type = "PixelPerformance",
       .needs = "PixelUnpacker",
       .job = tracksTo("type = 'PixelPerformance', truth = 'source', clusters = 'clusters', " + stages),
       .pathFlag = toPath,
       .name = "performance.html",
       .isReport = true},
      {.type = "PixelDataFolder",
       .needs = "PixelUnpacker",
       .job = tracksTo("type = 'PixelDataFolder', raw = 'source', " + stages),
       .pathFlag = toDirectory,
       .name = "data",
       .ownsItsFolder = true},
  };
}

}  // namespace

const std::vector<OutputType>& outputTypes() {
  static const std::vector<OutputType> types = listTypes();
  return types;
}

}  // namespace penstock::test
