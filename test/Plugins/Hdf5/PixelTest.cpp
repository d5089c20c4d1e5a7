#include "test/Plugins/Hdf5/StoredJob.h"

namespace penstock::test {
namespace {

class Hdf5Pixel : public StoredJob, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") {
      SKIP_WITHOUT_GPU();
    }
  }

  // Three events with every stage, and their truth.
  void storeChain() {
    job = folder.write("chain.toml", R"(process = {events = 3, backend = "cpu"}
      source = {type = "PixelSimulation", pileup = 2}
      [modules]
      digis = {type = "PixelUnpacker", raw = "source"}
      clusters = {type = "PixelClusterizer", digis = "digis"}
      hits = {type = "PixelHitFinder", clusters = "clusters"}
      tracks = {type = "PixelTrackFinder", hits = "hits"}
      vertices = {type = "PixelVertexFinder", tracks = "tracks"}
      [outputs.file]
      type = "Hdf5Output"
      path = "out.h5"
      keep = ["source", "digis", "clusters", "hits", "tracks", "vertices"])");
    runWell();
  }

  struct Damage {
    std::string product;
    std::string column;
    std::int64_t value;  // for the middle event's last row, or for all its rows
    bool isInAllRows = false;
  };
  ProgramRun runDamaged(const Damage& damage, const std::string& sections, const Words& flags = {}) const {
    const std::filesystem::path copy = folder.write("damaged.h5", readFile(output));
    const std::string group = "products/" + damage.product + "/";
    const std::vector<std::uint64_t> offsets = countsOf(contentOf(copy).at(group + "offsets"));
    const std::uint64_t first = damage.isInAllRows ? offsets.at(1) : offsets.at(2) - 1;
    changeValues(copy, group + damage.column, {first, offsets.at(2) - first}, damage.value);
    const std::string reading =
        readingJob(copy, "[conditions.detector]\ntype = 'PixelSimulatedConditions'\n" + sections);
    return runPenstock(Words{"run", reading, "--backend", GetParam(), "--batch", "3", "--overwrite"} + flags);
  }
};
INSTANTIATE_TEST_SUITE_P(Backends, Hdf5Pixel, testing::Values("cpu", "cuda"), [](auto named) { return named.param; });

TEST_P(Hdf5Pixel, StoredHitsGiveTheTracksAndVerticesOfTheWholeChain) {
  const Words flags{"--backend", GetParam(), "--batch", "2", "--set", "outputs.file.path=" + output.string()};
  job = sourceDirectory() / "jobs/pixel-hdf5.toml";
  runWell(flags + Words{"--events", "3", "--set", "source.pool=0", "--set", "source.pileup=10", "--set",
                        "outputs.file.keep=['hits', 'loose', 'vertices', 'source.particles']"});
  const std::filesystem::path whole = folder.path() / "whole.h5";
  std::filesystem::rename(output, whole);
  Content expected = contentOf(whole);
  EXPECT_FALSE(expected.at("products/source.particles/pt").empty());
  EXPECT_FALSE(expected.at("products/vertices.vertices/z").empty());
  EXPECT_EQ(expected.at("products/loose.tracks/covariance").size(),
            15 * expected.at("products/loose.tracks/pt").size());

  job = sourceDirectory() / "jobs/pixel-stored-hits.toml";
  std::erase_if(expected, [](const auto& dataset) {
    return dataset.first.starts_with("products/hits.") || dataset.first.starts_with("products/source.");
  });
  EXPECT_EQ(differences(unbrokenContent(flags + Words{"--set", "source.path=" + whole.string()}), expected), "");
}

TEST_P(Hdf5Pixel, APatternReadsManyFilesOfOneKindInOrder) {
  constexpr int files = 12;
  const std::filesystem::path simulation = folder.write("simulation.toml", R"(process.events = 24
      source = {type = "PixelSimulation", pileup = 0}
      outputs.file = {type = "Hdf5Output", path = "part.h5", keep = "source.particles"})");
  job = simulation;
  for (int shard = 0; shard < files; ++shard) runWell({"--shard", std::to_string(shard) + "/" + std::to_string(files)});
  runWell();
  const auto copyOf = [&](const std::string& pattern) {
    job = readingJob(folder.path() / pattern,
                     "[outputs]\nfile = {type = 'Hdf5Output', path = 'out.h5', keep = 'source'}");
    return unbrokenContent({"--backend", GetParam(), "--batch", "5"});
  };
  EXPECT_EQ(differences(copyOf("part.shard-*.h5"), copyOf("part.h5")), "");

  job = simulation;
  runWell({"--set", "outputs.file.keep=source.collisions", "--set",
           "outputs.file.path=" + (folder.path() / "part2.h5").string()});
  job = readingJob(folder.path() / "part*.h5", "[outputs]\nsum = {type = 'Count', keep = 'source'}");
  expectRefusal(run(), 1, "its products are not those of");
}

TEST_P(Hdf5Pixel, AStoredValueOutsideTheDetectorFailsItsEventAlone) {
  storeChain();
  const std::string unpacker = "type = 'PixelUnpacker', raw = 'source'";
  const std::string clusterizer = "type = 'PixelClusterizer', digis = 'source'";
  const std::string hitFinder = "type = 'PixelHitFinder', clusters = 'source'";
  const std::tuple<Damage, std::string, std::string> cases[]{
      {{"source.fragments", "first_word", 4'000'000'000}, unpacker, "outside the raw words"},
      {{"digis.digis", "module", 1856}, clusterizer, "a digi's module"},
      {{"digis.digis", "module", 65534}, clusterizer, "a digi's module"},
      {{"clusters.clusters", "module", 1856}, hitFinder, "a cluster's module"},
      {{"clusters.clusters", "module", 65492}, hitFinder, "a cluster's module"},
      {{"clusters.clusters", "greatest_row", 160}, hitFinder, "a cluster's module"},
      {{"clusters.clusters", "least_column", 416}, hitFinder, "a cluster's module"},
      {{"vertices.vertices", "by_sum_pt2", -1}, "type = 'PixelVertexFilter', vertices = 'source'", "names no vertex"},
      {{"hits.hits", "module", 4378}, "type = 'PixelTrackFinder', hits = 'source'", "the hits are unusable"}};
  const std::filesystem::path result = folder.path() / "result.h5";
  for (const auto& [damage, module, cause] : cases) {
    SCOPED_TRACE(damage.product + " " + damage.column);
    runDamaged(damage, "[modules]\nreader = {on_error = 'skip', " + module +
                           "}\n[outputs]\nfile = {type = 'Hdf5Output', path = 'result.h5', keep = 'reader'}");
    const Content content = contentOf(result);
    EXPECT_THAT(countsOf(content.at("events/number")), testing::ElementsAre(0, 2));
    EXPECT_THAT(content.at("skipped/reason/utf8"), testing::HasSubstr(cause));
    std::filesystem::remove(result);
  }
}

TEST_P(Hdf5Pixel, OutputsRefuseStoredValuesOutsideTheDetector) {
  storeChain();
  const std::string histograms = "[outputs]\nsink = {type = 'PixelHistograms', path = 'h.txt', keep = 'source'}";
  expectRefusal(runDamaged({"hits.hits", "module", 1856}, histograms), 1, "names module 1856");
  expectRefusal(runDamaged({"digis.digis", "module", 1856}, histograms), 1, "a digi's module");
  const std::string data = R"([outputs.sink]
    type = 'PixelDataFolder'
    directory = 'data'
    raw = 'source'
    digis = 'source'
    hits = 'source'
    tracks = 'source'
    vertices = 'source')";
  expectRefusal(runDamaged({"source.fragments", "words", 4'000'000'000}, data), 1, "outside the raw words");
}

// The source only warns there, since such a column may point into a product that was not stored.
TEST_P(Hdf5Pixel, TruthMatchingRefusesStrayIndicesOfAFileThatDoesNotVouchForThem) {
  storeChain();
  const std::string performance = R"([outputs.sink]
    type = 'PixelPerformance'
    path = 'page.html'
    truth = 'source'
    digis = 'source'
    clusters = 'source'
    hits = 'source'
    tracks = 'source'
    vertices = 'source')";
  EXPECT_EQ(runDamaged({"hits.hits", "iphi", 0}, performance).status, 0);
  for (const auto& [product, column] : {std::pair("source.particles", "collision"),
                                        {"source.crossings", "particle"},
                                        {"source.digi_origins", "crossing"},
                                        {"clusters.links", "cluster"},
                                        {"tracks.tracks", "hits"},
                                        {"vertices.links", "vertex"},
                                        {"vertices.vertices", "by_sum_pt2"}}) {
    SCOPED_TRACE(product);
    const std::string path = std::string("products/") + product + "/" + column;
    changeFile(output,
               [&](hid_t file) { hdf5::checked(H5Adelete_by_name(file, path.c_str(), "in_range", H5P_DEFAULT)); });
    for (const int index : {-2, 1 << 30}) {
      expectRefusal(runDamaged({product, column, index, true}, performance), 1, "or are damaged");
    }
  }
}

}  // namespace
}  // namespace penstock::test
