// What Lotus and Curio hand over, and what they expect back.

#include <csignal>
#include <regex>

#include "Plugins/Poseidon/Sector/TAux.h"
#include "test/Plugins/Poseidon/TestSector.h"
#include "test/Plugins/Poseidon/Vectors.h"

namespace penstock::poseidon::test {
namespace {

namespace fs = std::filesystem;

// As PreCommit1 leaves it: the data lies where the replica will be.
class StagedSector : public TestSector {
 public:
  explicit StagedSector(bool isOfZeros, const Shape& shape = shapeOfSector(4096, 0)) : TestSector(shape) {
    if (isOfZeros) folder.write("data", bytesOf(std::vector<Node>(shape.columns())));
    EXPECT_THAT(seal({"--backend", "cpu"}), Succeeds());
    sealed = files();
    restage();
  }

  void restage() const {
    for (const fs::path& output : paths.outputs()) fs::remove(output);
    fs::copy(paths.data, paths.replica);
  }

  // Runs the manual's line as Lotus does: by sh, and with none but its own variables.
  ProgramRun runHook(const std::string& flags, const Words& moreVariables = {}) const {
    static const std::string manual = readFile(sourceDirectory() / "docs/plugins/poseidon.md");
    std::smatch line;
    EXPECT_TRUE(std::regex_search(manual, line, std::regex("--external-pc2 'exec \\S*/penstock ([^']*)'")));
    const Words variables{"EXTSEAL_PC2_SECTOR_SIZE=" + std::to_string(paths.shape.columns() * sizeof(Node)),
                          "EXTSEAL_PC2_CACHE=" + paths.cache.string(), "EXTSEAL_PC2_SEALED=" + paths.replica.string()};
    const Words shell{"/bin/sh", "-c", "exec \"$0\" " + line.str(1) + " " + flags, binDirectory() / "penstock"};
    return runProgram(Words{"env", "-i"} + variables + moreVariables + shell);
  }

  std::map<std::string, std::string> sealed;  // the files after a seal that was not made in place
};

class PoseidonHook : public OnEachBackend {};
INSTANTIATE_FOR_EACH_BACKEND(PoseidonHook);

TEST_P(PoseidonHook, SealsInPlaceHoweverOftenItIsCalled) {
  for (const bool isOfZeros : {false, true}) {
    const StagedSector sector(isOfZeros, shapeOfSector(32 << 10, 0));
    for (const std::string flag : {"", "", "--overwrite", "--resume"}) {
      ASSERT_THAT(sector.runHook("--backend " + GetParam() + " " + flag), Succeeds());
      EXPECT_TRUE(sector.files() == sector.sealed) << flag;
    }
    EXPECT_EQ(readFile(sector.paths.tAux()), tAuxOf(sector.paths));
    // Curio's retry copies the data in again.
    fs::copy(sector.paths.data, sector.paths.replica, fs::copy_options::overwrite_existing);
    ASSERT_THAT(sector.runHook("--resume --backend " + GetParam()), Succeeds());
    EXPECT_TRUE(sector.files() == sector.sealed);
  }
}

// The moments are all the calls that change a file. Every other one gets a sector of zeros, whose replica looks like
// data.
TEST(PoseidonInPlace, AfterAKillAtAnyMomentTheSameCommandFinishesTheSector) {
  const StagedSector ofData(false);
  const StagedSector ofZeros(true);
  int killsWithData = 0;
  int killsWithReplica = 0;
  for (int moment = 1;; ++moment) {
    SCOPED_TRACE(moment);
    const StagedSector& sector = moment % 2 == 0 ? ofData : ofZeros;
    const ProgramRun run =
        sector.runHook("--backend cpu", {withFailingDisk(), "DISK_KILL_AT=" + std::to_string(moment)});
    if (run.status == 0) break;
    ASSERT_EQ(run.status, 128 + SIGKILL) << run.err;
    const bool holdsData = readFile(sector.paths.replica) == sector.sealed.at("data");
    ASSERT_TRUE(holdsData || readFile(sector.paths.replica) == sector.sealed.at("replica"));
    ASSERT_FALSE(holdsData && fs::exists(sector.paths.pAux()));
    ++(holdsData ? killsWithData : killsWithReplica);
    ASSERT_THAT(sector.runHook("--backend cpu"), Succeeds());
    ASSERT_TRUE(sector.files() == sector.sealed);
    sector.restage();
  }
  EXPECT_GE(killsWithData, 50);
  EXPECT_GE(killsWithReplica, 5);
  RecordProperty("kills", killsWithData + killsWithReplica);
}

TEST(PoseidonInPlace, AReplicaIsNeverEncodedAgain) {
  for (const bool isOfZeros : {false, true}) {
    const StagedSector sector(isOfZeros);
    const auto expectRefusal = [&](const std::string& cause) {
      const auto before = sector.files();
      EXPECT_THAT(sector.runHook("--overwrite"), FailsWith(1, cause));
      EXPECT_TRUE(sector.files() == before);
    };
    const std::string& replica = sector.sealed.at("replica");
    sector.folder.write("replica", replica);
    expectRefusal("is not padded data");
    // rust-fil-proofs, when it is killed, leaves a part encoded.
    sector.folder.write("replica", replica.substr(0, 2048) + sector.sealed.at("data").substr(2048));
    expectRefusal("is not padded data");
    sector.restage();
    ASSERT_THAT(sector.runHook(""), Succeeds());
    fs::copy(sector.paths.layer(1), sector.paths.layer(2), fs::copy_options::overwrite_existing);
    expectRefusal("not of the last layer that the cache has now");
  }
}

TEST(PoseidonInPlace, ReplacesNeitherAnotherSealNorMoreThanTheData) {
  const StagedSector sector(false);
  ASSERT_THAT(sector.runHook(""), Succeeds());
  fs::copy(sector.paths.data, sector.paths.replica, fs::copy_options::overwrite_existing);
  replaceNode(sector.paths.replica, 100, {7});
  sector.folder.write("cache/sc-02-data-tree-d.dat",
                      readFile(sector.paths.replica) + std::string(4096 - sizeof(Node), '\0'));
  const auto before = sector.files();
  const Words inPlace = sector.command({"precommit2", "--in-place"});
  EXPECT_THAT(runPenstock(inPlace), FailsWith(1, "is the seal of other layers or data"));
  EXPECT_THAT(runPenstock(inPlace + Words{"--overwrite", "--replica", sector.paths.layer(1)}),
              FailsWith(2, "the job reads"));
  EXPECT_THAT(runPenstock(inPlace + Words{"--overwrite", "--replica", sector.paths.treeD()}), FailsWith(1, "too long"));
  EXPECT_THAT(runPenstock(inPlace + Words{"--shard", "0/2"}), FailsWith(2, "its own queue"));
  EXPECT_TRUE(sector.files() == before);
  EXPECT_THAT(runPenstock(inPlace + Words{"--overwrite"}), Succeeds());
}

TEST(PoseidonInPlace, ADamagedReplicaIsNeitherKeptNorSealedAgain) {
  const StagedSector sector(false);
  ASSERT_THAT(sector.runHook(""), Succeeds());
  Node node = readNodes(sector.paths.replica).at(100);
  node.front() ^= 1;
  replaceNode(sector.paths.replica, 100, node);
  for (const bool hasPAux : {true, false}) {
    if (!hasPAux) fs::remove(sector.paths.pAux());
    const auto before = sector.files();
    for (const char* flag : {"", "--resume", "--overwrite"}) {
      const ProgramRun run = sector.runHook(flag);
      EXPECT_THAT(run, FailsWith(1, "the replica is damaged")) << flag;
      EXPECT_THAT(run.err, testing::Not(testing::HasSubstr("--overwrite")));
    }
    EXPECT_TRUE(sector.files() == before);
  }
  fs::copy(sector.paths.data, sector.paths.replica, fs::copy_options::overwrite_existing);
  ASSERT_THAT(sector.runHook(""), Succeeds());
  EXPECT_TRUE(sector.files() == sector.sealed);
}

TEST(PoseidonData, MustBeThatOfTreeD) {
  const TestSector sector(shapeOfSector(16 << 10, 0));
  const std::vector<Node> zeros(sector.paths.shape.columns());
  std::vector<Node> nearlyZeros = zeros;
  nearlyZeros[501] = {7};
  const std::vector<Node> full = readNodes(sector.paths.data);
  std::vector<Node> halfFull = full;
  std::fill(halfFull.begin() + 256, halfFull.end(), Node{});
  const auto writeTreeD = [&](std::vector<Node> tree) {
    // A stand-in for the hash: equal children give equal parents, and zeros do not give zero.
    for (std::size_t child = 0; tree.size() < sector.paths.shape.treeDNodes(); child += 2)
      tree.push_back({3 * tree[child][0] + 5 * tree[child + 1][0] + 1});
    sector.folder.write("cache/sc-02-data-tree-d.dat", bytesOf(tree));
  };
  const std::array kinds{zeros, nearlyZeros, halfFull, full};
  for (const std::vector<Node>& ofTree : kinds) {
    writeTreeD(ofTree);
    for (const std::vector<Node>& data : kinds) {
      sector.folder.write("replica", bytesOf(data));
      const auto before = sector.files();
      const ProgramRun run = sector.run({"precommit2", "--in-place", "--overwrite"});
      if (data == ofTree) {
        EXPECT_THAT(run, Succeeds());
        continue;
      }
      EXPECT_THAT(run, FailsWith(1, "is not that of '" + sector.paths.treeD().string()));
      EXPECT_TRUE(sector.files() == before);
    }
    EXPECT_EQ(sector.run({"precommit2", "--zero-data", "--overwrite"}).status, ofTree == zeros ? 0 : 1);
  }
}

TEST(PoseidonInPlace, SealsAQueue) {
  const StagedSector first(false);
  const StagedSector second(true);
  ASSERT_THAT(
      runPenstock(queueOf({first.paths, second.paths}) + Words{"--set=source.data=[]", "--set=source.in_place=true"}),
      Succeeds());
  EXPECT_TRUE(first.files() == first.sealed);
  EXPECT_TRUE(second.files() == second.sealed);
}

TEST(PoseidonData, MayBeFollowedByLotussTrailerOrTheRestOfTreeD) {
  const StagedSector sector(false);
  const std::string trailer("\x04\x10\x04\x03\0\0\0", 7);
  const std::string upperRows(4096 - sizeof(Node), '\xff');
  for (const std::string& rest : {trailer, std::string(4, '\0'), upperRows}) {
    sector.folder.write("data", sector.sealed.at("data") + rest);
    ASSERT_THAT(sector.seal({"--overwrite", "--direct-io"}), Succeeds());
    EXPECT_EQ(readFile(sector.paths.replica), sector.sealed.at("replica"));
    EXPECT_THAT(sector.run(Words{"poseidon", "check", "--backend", "cpu"} + sector.dataFlags()), Succeeds());
    sector.folder.write("data", sector.sealed.at("data") + '\0' + rest);
    EXPECT_THAT(sector.seal(), FailsWith(1, "is too long"));
  }
}

// The digest is that of a real sector's t_aux, which Curio publishes in lib/proof/t_aux_test.go.
TEST(PoseidonTAux, IsThatOfARealSector) {
  const std::string bytes = tAuxOf({shapeOfSector(32ULL << 30, 0), "/data/1/store/cache/s-t02620-2010"});
  EXPECT_EQ(sha256Of(TempDirectory().write("t_aux", bytes)),
            "9dacccd3e06ffad4a20584d845804a5ff0ded17a097e3a98d99b162a2e4f7c5e");
}

TEST(PoseidonTAux, GivesTheSizesOfASmallSector) {
  const auto integer = [](std::uint64_t value) {
    return std::string(bytesOf(std::vector{Node{value}, Node{}}).substr(0, 8));
  };
  const auto store = [&](const std::string& name, std::uint64_t nodes, std::uint64_t rowsToDiscard) {
    return integer(2) + "c/" + integer(name.size()) + name + '\1' + integer(nodes) + integer(rowsToDiscard);
  };
  EXPECT_EQ(tAuxOf({shapeOfSector(32 << 10, 0), "c/"}), integer(2) + store("layer-1", 1024, 0) +
                                                            store("layer-2", 1024, 0) + store("tree-d", 2047, 0) +
                                                            store("tree-r-last", 73, 1) + store("tree-c", 73, 0));
}

}  // namespace
}  // namespace penstock::poseidon::test
