// Every parser of files, on damaged copies of a sound file. The job may fail or not, but it must not crash or hang.
// Under AddressSanitizer this also finds reads out of bounds.

#include <fmt/format.h>

#include <random>

#include "Framework/Types.h"
#include "test/App/SampleInputs.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

struct ParsedFiles {
  std::string source;  // its type
  void (*write)(const std::filesystem::path& folder);
  std::vector<std::string> names;
  std::string job;

  friend void PrintTo(const ParsedFiles& row, std::ostream* out) { *out << row.source; }
};

const std::vector<ParsedFiles> parsedFiles{
    {"PixelRawFile",
     writePixelFolder,
     {"data/raw.bin", "data/fedIds.bin", "data/cablingMap.bin", "data/gain.bin", "data/cpefast.bin",
      "data/beamspot.bin"},
     R"(source.directory = "data"
        process.keep = "hits"
        modules.digis = {type = "PixelUnpacker", raw = "source"}
        modules.clusters = {type = "PixelClusterizer", digis = "digis"}
        modules.hits = {type = "PixelHitFinder", clusters = "clusters"})"},
    {"NpyColumns",
     writeArrays,
     {"bands.npy", "sides.npy"},
     R"(source.bands_file = "bands.npy"
        source.right_hand_side_file = "sides.npy"
        process.keep = "solver"
        modules.solver = {type = "ColumnSolver", systems = "source"})"},
    {"SpectroImages",
     writeSpectroImage,
     {"preproc-sim.fits", "psf-sim.fits"},
     R"(source.images = "preproc-sim.fits"
        source.psfs = "psf-sim.fits"
        source.nspec = 5
        source.bundlesize = 5
        source.wavelengths = [[6236, 6244, 0.8]]
        process.keep = "spectra"
        modules.spectra = {type = "SpectroExtractor", image = "source"})"},
};

// Half of the damage is near the start, where the sizes are.
std::string damaged(std::string bytes, std::mt19937& random) {
  const std::size_t span = random() % 2 == 0 ? std::min<std::size_t>(bytes.size(), 512) : bytes.size();
  const std::size_t place = random() % span;
  if (random() % 2 == 0) {
    bytes[place] = static_cast<char>(bytes[place] ^ (1 << random() % 8));
  } else {
    bytes.replace(place / 4 * 4, 4, random() % 2 == 0 ? "\xFF\xFF\xFF\x7F" : "\xFF\xFF\xFF\xFF");
  }
  return bytes;
}

class DamagedInput : public testing::TestWithParam<ParsedFiles> {};

TEST_P(DamagedInput, IsAnErrorOrAResult) {
  loadPlugins();
  if (!hasType(GetParam().source)) GTEST_SKIP() << "needs " << GetParam().source;
  const TempDirectory folder;
  GetParam().write(folder.path());
  const JobFile job = JobFile::read(folder.write(
      "job.toml", fmt::format("source.type = '{}'\nprocess.backend = 'cpu'\n{}", GetParam().source, GetParam().job)));
  const std::uint64_t events = runJob(job).events;

  std::mt19937 random(1);
  for (const std::string& name : GetParam().names) {
    const std::string sound = readFile(folder.path() / name);
    folder.write(name, sound.substr(0, sound.size() / 2 - 1));
    EXPECT_THAT([&] { runJob(job); }, testing::ThrowsMessage<Error>(testing::HasSubstr(name)));
    for (int trial = 0; trial < 12; ++trial) {
      folder.write(name, damaged(sound, random));
      try {
        EXPECT_EQ(runJob(job).events, events) << name << ", trial " << trial;
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::Not(testing::HasSubstr("std::"))) << name << ", trial " << trial;
      }
    }
    folder.write(name, sound);
  }
}

INSTANTIATE_TEST_SUITE_P(, DamagedInput, testing::ValuesIn(parsedFiles),
                         [](const auto& each) { return each.param.source; });

}  // namespace
}  // namespace penstock::test
