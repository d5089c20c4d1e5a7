#include <algorithm>
#include <fstream>

#include "Framework/Job.h"
#include "Plugins/Poseidon/Batch/BatchHasher.h"
#include "Plugins/Poseidon/Field/Element.h"
#include "Plugins/Poseidon/Hash/Hash.h"
#include "Plugins/Poseidon/Sector/ProofFile.h"
#include "test/Plugins/Poseidon/TestSector.h"
#include "test/Plugins/Poseidon/Vectors.h"

namespace penstock::poseidon::test {
namespace {

using testing::EndsWith;

bool wantsSlowTests() { return std::getenv("PENSTOCK_SLOW_TESTS") != nullptr; }

Shape shapeOfCase(const Json& sector) { return shapeIn(sector, countIn(sector, "layers")); }

Commitments commitmentsIn(const Json& sector) {
  const Commitments commitments{nodeIn(sector, "comm_c"), nodeIn(sector, "comm_r_last")};
  EXPECT_EQ(commitments.commR(), nodeIn(sector, "comm_r"));
  return commitments;
}

void expectInputs(const SectorPaths& paths, const Json& expected) {
  for (unsigned layer = 1; layer <= paths.shape.layers; ++layer) {
    EXPECT_EQ(sha256Of(paths.layer(layer)), expected.at("layer_sha256").at(layer - 1).get<std::string>());
  }
  EXPECT_EQ(sha256Of(paths.data), textIn(expected, "data_sha256"));
  EXPECT_EQ(paths.shape.firstStoredRow(Tree::RLast), countIn(expected, "rows_to_discard") + 1);
}

void expectOutputs(const TestSector& sector, const Json& expected) {
  const SectorPaths& paths = sector.paths;
  EXPECT_EQ(sha256Of(paths.replica), textIn(expected, "replica_sha256"));
  const Json& files = expected.at("files");
  EXPECT_EQ(sector.files().size(), files.size() + paths.shape.layers + 3);
  for (const Json& file : files) {
    EXPECT_EQ(std::filesystem::file_size(paths.cache / textIn(file, "name")), countIn(file, "bytes"));
    EXPECT_EQ(sha256Of(paths.cache / textIn(file, "name")), textIn(file, "sha256")) << file;
  }
  EXPECT_EQ(readNodes(paths.treeFile(Tree::C, 0)).at(0), nodeIn(expected, "first_column_hash"));
  EXPECT_EQ(readNodes(paths.treeFile(Tree::C, paths.shape.baseTrees() - 1)).at(paths.shape.baseLeaves - 1),
            nodeIn(expected, "last_column_hash"));

  // A sum has wrapped if it is less than one of its terms.
  const std::vector<Node> data = readNodes(paths.data);
  const std::vector<Node> replica = readNodes(paths.replica);
  std::uint64_t wraps = 0;
  for (std::size_t index = 0; index < data.size(); ++index) wraps += toText(replica[index]) < toText(data[index]);
  EXPECT_EQ(wraps, countIn(expected, "replica_wraps"));
}

void expectProof(const TestSector& sector, const Json& expected) {
  const ProgramRun proved = sector.run({"poseidon", "prove", "--index", std::to_string(countIn(expected, "index"))});
  ASSERT_THAT(proved, Succeeds());
  const SectorProof proof = readProofFile(sector.folder.write("proof.json", proved.out));
  EXPECT_EQ(proof.column, nodesIn(expected.at("column")));
  EXPECT_EQ(proof.treeC, treeProofIn(expected.at("tree_c")));
  EXPECT_EQ(proof.treeRLast, treeProofIn(expected.at("tree_r_last")));
}

class PoseidonSectorVectors : public OnEachBackend {
 protected:
  static void expectSectors(bool large) {
    for (const Json& one : casesAt("/computed/sectors/cases")) {
      if (large != (countIn(one, "n") > 4096)) continue;
      SCOPED_TRACE(textIn(one, "name"));
      const std::string input = textIn(one, "input");
      const Words seed{"--seed", std::to_string(countIn(one, "seed"))};
      const TestSector sector(shapeOfCase(one), input == "near_p" ? seed + Words{"--near-modulus"} : seed);
      if (input == "zero_data") sector.folder.write("data", bytesOf(std::vector<Node>(sector.paths.shape.columns())));
      expectInputs(sector.paths, one);
      Words data = input == "zero_data" ? Words{"--zero-data"} : sector.dataFlags();
      if (input == "near_p") data.emplace_back("--any-nodes");
      const ProgramRun sealed = sector.run(Words{"precommit2"} + backendFlags() + data);
      ASSERT_THAT(sealed, Succeeds());
      EXPECT_THAT(sealed.out, EndsWith(commitmentLines(commitmentsIn(one))));
      expectOutputs(sector, one);
      if (one.contains("proof")) expectProof(sector, one.at("proof"));
    }
  }
};
INSTANTIATE_FOR_EACH_BACKEND(PoseidonSectorVectors);

TEST_P(PoseidonSectorVectors, SmallSectorsGiveEveryFileAndProof) {
  SKIP_WITHOUT_SHARED("poseidon");
  expectSectors(false);
}

TEST_P(PoseidonSectorVectors, LargerSectorsGiveEveryFileAndProof) {
  SKIP_WITHOUT_SHARED("poseidon");
  if (GetParam() == "cpu" && !wantsSlowTests()) GTEST_SKIP() << "takes seconds; set PENSTOCK_SLOW_TESTS";
  expectSectors(true);
}

TEST_P(PoseidonSectorVectors, ARealSectorGivesItsPublishedCommitment) {
  SKIP_WITHOUT_SHARED("poseidon");
  const Json& real = vectorAt("/upstream/sector_2KiB");
  const TestSector sector(shapeIn(real, 2));
  for (unsigned layer = 1; layer <= 2; ++layer) {
    std::ofstream(sector.paths.layer(layer))
        << bytesOf(nodesFromHex(real.at("layers_hex").at(layer - 1).get<std::string>()));
  }
  EXPECT_THAT(sector.run(Words{"precommit2", "--zero-data"} + backendFlags()).out,
              EndsWith("comm_r " + textIn(real, "comm_r") + "\n"));
}

constexpr std::uint64_t vectorsPeriod = 4096;

// Above one period, all nodes of a row are equal.
TEST_P(PoseidonSectorVectors, PeriodicSectorsFollowFromOnePeriod) {
  SKIP_WITHOUT_SHARED("poseidon");
  const BatchHasher hasher(GetParam() == "cpu" ? Backend::Cpu : Backend::Cuda);
  for (const Json& one : casesAt("/computed/periodic_sectors/cases")) {
    const Shape shape = shapeOfCase(one);
    const Generator generator{countIn(one, "seed")};
    std::vector<std::vector<Node>> streams(shape.layers + 1, std::vector<Node>(vectorsPeriod));
    std::vector<const Node*> layers;
    for (unsigned stream = 0; stream <= shape.layers; ++stream) {
      generator.fill(stream, 0, streams[stream]);
      if (stream != Generator::dataStream) layers.push_back(streams[stream].data());
    }
    for (const Tree tree : bothTrees) {
      std::vector<Node> leaves(vectorsPeriod);
      std::ranges::transform(streams.front(), streams.back(), leaves.begin(), addModulo);
      if (tree == Tree::C) hasher.hashColumns(layers, leaves);
      std::vector<Node> rows(nodesInRows(vectorsPeriod, 1, rowsAbove(vectorsPeriod) + 1));
      hasher.buildRows(leaves, rows);
      Node root = rows.back();
      for (unsigned row = rowsAbove(vectorsPeriod); row < shape.rootRow(); ++row)
        root = hash(std::vector(treeArity, root));
      EXPECT_EQ(levelsAboveBase(shape, std::vector(shape.baseTrees(), root)).back()[0],
                commitmentsIn(one).rootOf(tree));
    }
  }
}

void expectPeriodicSectorsOnGpu(bool large) {
  for (const Json& one : casesAt("/computed/periodic_sectors/cases")) {
    if (large != (countIn(one, "layers") > 2)) continue;
    JobFile job = JobFile::read(sourceDirectory() / "jobs/poseidon.toml");
    job.set("process.backend", std::string("cuda"), "test");
    job.set("source.sector_size", textIn(one, "name"), "test");
    job.set("source.layers", std::int64_t{0}, "test");
    job.set("source.seed", one.at("seed").get<std::int64_t>(), "test");
    job.set("source.period", std::int64_t{vectorsPeriod}, "test");
    EXPECT_THAT(runJob(job).modules.back().results,
                testing::Contains(std::pair(std::string("sector 0 comm_r"), textIn(one, "comm_r"))));
  }
}

TEST(PoseidonPeriodicSectors, SmallOnesRunToTheEndOnTheGpu) {
  SKIP_WITHOUT_SHARED("poseidon");
  SKIP_WITHOUT_GPU();
  expectPeriodicSectorsOnGpu(false);
}

TEST(PoseidonPeriodicSectors, FullSizedOnesRunToTheEndOnTheGpu) {
  SKIP_WITHOUT_SHARED("poseidon");
  SKIP_WITHOUT_GPU();
  if (!wantsSlowTests()) GTEST_SKIP() << "takes minutes; set PENSTOCK_SLOW_TESTS";
  expectPeriodicSectorsOnGpu(true);
}

TEST(PoseidonShapes, AreFilecoins) {
  struct Expected {
    const char* size;
    std::array<std::uint64_t, 5> layersSubTopAndFileNodes;
  };
  const Expected table[] = {{"2KiB", {2, 0, 0, 73, 1}},
                            {"4KiB", {2, 2, 0, 73, 1}},
                            {"16KiB", {2, 8, 0, 73, 1}},
                            {"32KiB", {2, 8, 2, 73, 1}},
                            {"8MiB", {2, 0, 0, 299593, 585}},
                            {"16MiB", {2, 2, 0, 299593, 585}},
                            {"512MiB", {2, 0, 0, 19173961, 37449}},
                            {"1GiB", {2, 2, 0, 19173961, 37449}},
                            {"32GiB", {11, 8, 0, 153391689, 299593}},
                            {"64GiB", {11, 8, 2, 153391689, 299593}}};
  for (const auto& [size, expected] : table) {
    const Shape shape = shapeOfSector(parseSectorSize(size), 0);
    EXPECT_THAT(expected, testing::ElementsAre(shape.layers, shape.sub, shape.top, shape.fileNodes(Tree::C),
                                               shape.fileNodes(Tree::RLast)))
        << size;
  }
}

}  // namespace
}  // namespace penstock::poseidon::test
