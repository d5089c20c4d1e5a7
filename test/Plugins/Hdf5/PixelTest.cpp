#include "test/Plugins/Hdf5/StoredJob.h"

namespace penstock::test {
namespace {

class Hdf5Pixel : public StoredJob, public testing::WithParamInterface<std::string> {};
INSTANTIATE_TEST_SUITE_P(Backends, Hdf5Pixel, testing::Values("cpu", "cuda"), [](auto named) { return named.param; });

TEST_P(Hdf5Pixel, StoredHitsGiveTheTracksAndVerticesOfTheWholeChain) {
  if (GetParam() == "cuda") {
    SKIP_WITHOUT_GPU();
  }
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

}  // namespace
}  // namespace penstock::test
