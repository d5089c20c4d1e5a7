#include "test/App/OutputTypes.h"

#include <fmt/format.h>

#include "test/App/SampleInputs.h"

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

std::string spectraTo(const std::string& output) {
  return fmt::format(R"(
    source = {{type = "SpectroSimulation", frames = 2, nspec = 5, bundlesize = 5, wavelength = [6230, 6240, 0.8]}}
    outputs.tested = {{{}}}
    [modules]
    spectra = {{type = "SpectroExtractor", image = "source"}}
    model = {{type = "SpectroModel", spectra = "spectra", image = "source"}}
    frame = {{type = "SpectroFrameAssembler", spectra = "spectra", image = "source"}})",
                     output);
}

const std::string factorJob = R"(
    source = {type = "NpyMatrices", matrix_file = "matrix.npy"}
    modules.factor = {type = "Potrf", matrix = "source.matrix"}
    outputs.tested = {type = "NpyOutput", array = "factor"})";

const std::string columnsJob = R"(
    source = {type = "NpyColumns", bands_file = "bands.npy", right_hand_side_file = "sides.npy", columns_per_event = 2}
    modules.solver = {type = "ColumnSolver", systems = "source"}
    outputs.tested = {type = "NpyColumnsOutput", solution = "solver"})";

std::string shippedJob(const std::string& name, const std::string& keys) {
  return fmt::format("include = ['{}']\n{}", (sourceDirectory() / "jobs" / name).string(), keys);
}

const std::string fewWholeTracks = "process.events = 2\nsource.pileup = 2\nsource.volumes = [1]\n";

std::string wholeTracksTo(const std::string& output) {
  return shippedJob("tracking.toml", fmt::format("{}outputs.tested = {{{}}}", fewWholeTracks, output));
}

std::string countsOfSummary(const fs::path& file) {
  const Summary summary = Summary::fromJson(readFile(file));
  return fmt::format("{} events, {}", summary.events, summary.modules.back().results.at(0).second);
}

// Its record holds sums, whose last bits depend on the order of adding.
std::string shownPartOfPage(const fs::path& file) {
  const std::string page = readFile(file);
  return page.substr(0, page.rfind("<!-- penstock record"));
}

// t_aux names its folder.
std::string withoutCachePath(const fs::path& file) { return file.filename() == "t_aux" ? "" : readFile(file); }

std::string checksumOfEvents(const fs::path& file) {
  JobFile job = JobFile::parse("outputs.sum = {type = 'Checksum', keep = 'source'}", "test");
  job.set("source.type", file.extension() == ".root" ? "RootSource" : "Hdf5Source", "the test");
  job.set("source.path", file.string(), "the test");
  return runJob(job).modules.back().results.at(0).second;
}

std::vector<OutputType> listTypes() {
  const std::string chain = "keep = ['digis', 'clusters', 'hits', 'tracks', 'vertices']";
  const std::string stages = "digis = 'digis', hits = 'hits', tracks = 'tracks', vertices = 'vertices'";
  return {
      {"RowCounts", "", samplesTo("type = 'RowCounts', samples = 'source'"), toPath, "rows.txt"},
      {"RowCountsByShard", "",
       "source.type = 'Ramps'\noutputs.tested = {type = 'RowCountsByShard', samples = 'source'}", toPath, "rows.txt"},
      {"CsvOutput", "", samplesTo("type = 'CsvOutput', keep = 'source'"), toDirectory, "."},
      {"Histogram", "", samplesTo("type = 'Histogram', value = 'source.voltage', range = [2, 1002], bins = 8"), toPath,
       "voltage.csv"},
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
      {.type = "RootOutput",
       .needs = "RootOutput",
       .job = samplesTo("type = 'RootOutput', keep = 'source'"),
       .pathFlag = toPath,
       .name = "events.root",
       .resultOf = checksumOfEvents},
      {"PixelCsvOutput", "PixelUnpacker", tracksTo("type = 'PixelCsvOutput', " + chain), toDirectory, "."},
      {.type = "PixelHistograms",
       .needs = "PixelUnpacker",
       .job = tracksTo("type = 'PixelHistograms', " + chain),
       .pathFlag = toPath,
       .name = "histograms.txt",
       .isReport = true},
      {.type = "PixelPerformance",
       .needs = "PixelUnpacker",
       .job = tracksTo("type = 'PixelPerformance', truth = 'source', clusters = 'clusters', " + stages),
       .pathFlag = toPath,
       .name = "performance.html",
       .isReport = true,
       .resultOf = shownPartOfPage},
      {.type = "PixelEventDisplay",
       .needs = "PixelUnpacker",
       .job = tracksTo("type = 'PixelEventDisplay', hits = 'hits', tracks = 'tracks'"),
       .pathFlag = toPath,
       .name = "events.html",
       .isReport = true},
      {"PixelFrdOutput", "PixelUnpacker", tracksTo("type = 'PixelFrdOutput', raw = 'source'"), toPath, "events.raw"},
      {.type = "PixelDataFolder",
       .needs = "PixelUnpacker",
       .job = tracksTo("type = 'PixelDataFolder', raw = 'source', " + stages),
       .pathFlag = toDirectory,
       .name = "data",
       .ownsItsFolder = true},
      {"TrackingAnswer", "TrackingFinder", wholeTracksTo("type = 'TrackingAnswer', hits = 'source', tracks = 'tracks'"),
       toPath, "answer.csv"},
      {"TrackingTuner", "TrackingFinder",
       wholeTracksTo(fmt::format("type = 'TrackingTuner', events = 'source', volumes = [1], detector = '{}'",
                                 (sourceDirectory() / "jobs/detectors/example.toml").string())),
       toPath, "tuning.toml", Shards::Refused},
      {.type = "TrackingEventFolder",
       .needs = "TrackingFinder",
       .job = wholeTracksTo("type = 'TrackingEventFolder', hits = 'source', truth = 'source'"),
       .pathFlag = toDirectory,
       .name = "events",
       .ownsItsFolder = true},
      {.type = "TrackingEventDisplay",
       .needs = "TrackingFinder",
       .job = shippedJob("tracking-display.toml", fewWholeTracks),
       .pathFlag = "--set=outputs.display.path=",
       .name = "events.html",
       .isReport = true},
      {.type = "TrackingPerformance",
       .needs = "TrackingFinder",
       .job = shippedJob("tracking-performance.toml", fewWholeTracks),
       .pathFlag = "--set=outputs.performance.path=",
       .name = "performance.html",
       .isReport = true,
       .resultOf = shownPartOfPage},
      {.type = "ProductDump",
       .needs = "",
       .job = samplesTo("type = 'ProductDump', keep = 'source'"),
       .pathFlag = toPath,
       .name = "products.bin",
       .isReport = true},
      {"SpectroFileOutput", "SpectroImages", spectraTo("type = 'SpectroFileOutput', contents = 'frame'"), toDirectory,
       ".", Shards::WriteOwnFiles},
      {.type = "SpectroReport",
       .needs = "SpectroImages",
       .job = spectraTo("type = 'SpectroReport', image = 'source', spectra = 'spectra', model = 'model'"),
       .pathFlag = toPath,
       .name = "frame.html",
       .isReport = true},
      {.type = "PoseidonSealer",
       .needs = "PoseidonSealer",
       .job = shippedJob("poseidon.toml", "process.streams = 2\nsource.sector_size = '2KiB'\nsource.layers = 2"),
       .pathFlag = "--set=source.caches=",
       .name = "cache",
       .shards = Shards::WriteOwnFiles,
       .isReport = true,
       .resultOf = withoutCachePath,
       .secondFlag = "--set=source.replicas={}.sealed"},
      {.type = "NpyOutput",
       .needs = "NpyOutput",
       .job = factorJob,
       .pathFlag = toPath,
       .name = "factor.npy",
       .shards = Shards::Refused,
       .makeInputs = writeArrays},
      {.type = "NpyColumnsOutput",
       .needs = "NpyOutput",
       .job = columnsJob,
       .pathFlag = toPath,
       .name = "solutions.npy",
       .shards = Shards::Refused,
       .makeInputs = writeArrays},
      {"RidgeFit", "RidgeFit", shippedJob("ridge.toml", "source.generated_rows = 100\nsource.centre_count = 10"),
       "--set=outputs.fit.coefficients_path=", "coefficients.npy", Shards::Refused},
  };
}

}  // namespace

const std::vector<OutputType>& outputTypes() {
  static const std::vector<OutputType> types = listTypes();
  return types;
}

}  // namespace penstock::test
