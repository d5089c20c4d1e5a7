// A job that fails or is refused changes no file.

#include "Framework/Job.h"
#include "Framework/OutputFile.h"
#include "Plugins/Poseidon/Pipeline/SealingJob.h"
#include "test/Plugins/Poseidon/TestSector.h"

namespace penstock::poseidon::test {
namespace {

namespace fs = std::filesystem;

TEST(PoseidonFaults, AFileThatIsNoEarlierReplicaIsReplacedOnlyOnRequest) {
  const TestSector sector(eightTrees);
  fs::copy(sector.paths.data, sector.paths.replica);
  fs::permissions(sector.paths.replica, fs::perms::owner_all);
  const auto before = sector.files();
  EXPECT_THAT(sector.seal(), FailsWith(2, "--overwrite"));
  EXPECT_TRUE(sector.files() == before);
  EXPECT_THAT(sector.run({"precommit2", "--zero-data"}), FailsWith(2, "seal it with --in-place"));
  EXPECT_THAT(sector.seal({"--overwrite"}), Succeeds());
  EXPECT_EQ(fs::status(sector.paths.replica).permissions(), fs::perms::owner_all);
}

TEST(PoseidonFaults, ASealIsReplacedByAnotherOnlyOnRequestHoweverLittleTheyDiffer) {
  for (std::size_t input = 0; input < 3; ++input) {
    const TestSector sector(eightTrees);
    ASSERT_THAT(sector.seal(), Succeeds());
    const Node commR = readCommitments(sector.paths).commR();
    replaceNode(sector.paths.inputs()[input], 277, {7});
    const auto before = sector.files();
    const bool changesReplica = input > 0;
    for (const Words& flags : {Words{}, Words{"--resume"}}) {
      EXPECT_THAT(sector.seal(flags), FailsWith(changesReplica ? 2 : 1, "--overwrite"));
      EXPECT_THAT(sector.seal(flags + Words{"--replica", sector.folder.path() / "other"}),
                  FailsWith(1, "is the seal of other layers or data"));
    }
    EXPECT_TRUE(sector.files() == before);
    ASSERT_THAT(sector.seal({"--overwrite", "--resume"}), Succeeds());
    EXPECT_NE(readCommitments(sector.paths).commR(), commR);
    EXPECT_THAT(sector.run(Words{"poseidon", "check", "--backend", "cpu"} + sector.dataFlags()), Succeeds());
  }
}

TEST(PoseidonFaults, ASecondJobOnACacheOrAReplicaFailsAtOnce) {
  const TestSector sector(eightTrees);
  ASSERT_THAT(sector.seal(), Succeeds());
  for (const fs::path& file : {sector.paths.cache / ".sealing", sector.paths.replica}) {
    const OutputClaim ofFirstJob(file, {.isOfItsKind = [](const fs::path& /*file*/) { return true; }});
    const auto before = sector.files();
    for (const Words& flags : {Words{}, Words{"--resume"}, Words{"--overwrite"}}) {
      EXPECT_THAT(sector.seal(flags), FailsWith(1, "another job"));
    }
    EXPECT_TRUE(sector.files() == before);
  }
}

TEST(PoseidonFaults, TheFirstBadNodeIsNamed) {
  const TestSector sector(eightTrees);
  for (const fs::path& file : sector.paths.inputs()) {
    const Node last = replaceNode(file, 511, {0, 0, 0, ~0ULL});
    const Node earlier = replaceNode(file, 321, modulus);
    const auto before = sector.files();
    EXPECT_THAT(sector.seal({"--overwrite"}), FailsWith(1, "node 321 of '" + file.string() + "' is not canonical"));
    EXPECT_TRUE(sector.files() == before);
    replaceNode(file, 511, last);
    replaceNode(file, 321, earlier);
    ASSERT_THAT(sector.seal(), Succeeds());
  }
}

TEST(PoseidonFaults, DataThatPaddingCannotGiveIsRefused) {
  const TestSector sector(eightTrees);
  const Node ofKey = readNodes(sector.paths.layer(2)).at(333);
  for (const Node& node : {Node{0, 0, 0, 1ULL << 62}, ofKey}) {
    replaceNode(sector.paths.data, 333, node);
    const auto before = sector.files();
    EXPECT_THAT(sector.seal({"--overwrite"}),
                FailsWith(1, "node 333 of '" + sector.paths.data.string() + "' is not padded data"));
    EXPECT_TRUE(sector.files() == before);
  }
  replaceNode(sector.paths.data, 333, {~0ULL, ~0ULL, ~0ULL, ~0ULL >> 2});
  EXPECT_THAT(sector.seal(), Succeeds());
}

TEST(PoseidonFaults, ForgottenDataIsZerosOnlyIfTreeDSaysSoAndNoFileIsAtStake) {
  const TestSector sector(eightTrees);
  const SectorPaths& paths = sector.paths;
  const auto expectRefusal = [&] {
    const auto before = sector.files();
    EXPECT_THAT(sector.run({"precommit2", "--overwrite"}), FailsWith(2, "nothing says what the data"));
    EXPECT_THAT(runPenstock(queueOf({paths}) + Words{"--set", "source.data=[]"}), FailsWith(2, "nothing says"));
    EXPECT_TRUE(sector.files() == before);
  };
  expectRefusal();
  const Words generate = Words{"poseidon", "generate", "--overwrite", "--cache", paths.cache} + sector.shapeFlags();
  ASSERT_THAT(runPenstock(generate), Succeeds());
  // The first leaf; and the root's right child, which stands for the second half of the data.
  for (const std::uint64_t node : {std::uint64_t{0}, paths.shape.treeDNodes() - 2}) {
    replaceNode(paths.treeD(), node, {7});
    expectRefusal();
    replaceNode(paths.treeD(), node, {});
  }
  fs::copy(paths.data, paths.replica);
  expectRefusal();
  fs::remove(paths.replica);
  ASSERT_THAT(sector.run({"precommit2"}), Succeeds());
  EXPECT_EQ(readNodes(paths.replica), readNodes(paths.layer(2)));
  ASSERT_THAT(runPenstock(generate + sector.dataFlags()), Succeeds());
  expectRefusal();
}

TEST(PoseidonFaults, AnotherNumberOfLayersThanTheCacheHasIsRefused) {
  const TestSector sector(shapeOfSector(2048, 4));
  const auto before = sector.files();
  EXPECT_THAT(sector.seal({"--layers", "2"}), FailsWith(1, "layer-4.dat', but the sector is to have 2 layers"));
  EXPECT_THAT(sector.seal({"--layers", "8"}), FailsWith(1, "cannot open '" + sector.paths.layer(5).string()));
  EXPECT_TRUE(sector.files() == before);
}

TEST(PoseidonFaults, AFileOfTheWrongLengthOrNoneIsNamed) {
  for (std::size_t input = 0; input < 3; ++input) {
    const TestSector sector(eightTrees);
    const fs::path file = sector.paths.inputs()[input];
    fs::resize_file(file, 513 * sizeof(Node));
    EXPECT_THAT(sector.seal(), FailsWith(1, file.string() + "' is too long, going on at node 512"));
    fs::resize_file(file, 100 * sizeof(Node) + 5);
    EXPECT_THAT(sector.seal(), FailsWith(1, file.string() + "' is too short, ending at node 100"));
    fs::remove(file);
    EXPECT_THAT(sector.seal(), FailsWith(1, "cannot open '" + file.string()));
    EXPECT_EQ(sector.files().size(), 2U);
  }
}

TEST(PoseidonFaults, AnInputThatChangesDuringTheJobFailsIt) {
  struct ChangesInput : Sink {
    fs::path file;
    void prepare(penstock::Setup& /*setup*/) override { replaceNode(file, 0, {7}); }
    void consume(const Event& /*event*/) override {}
  };
  for (std::size_t input = 0; input < 3; ++input) {
    const TestSector sector(eightTrees);
    const auto changer = std::make_shared<ChangesInput>();
    changer->file = sector.paths.inputs()[input];
    fs::last_write_time(changer->file, fs::file_time_type::clock::now() - std::chrono::hours(1));
    Job job(sealingJob(sector.paths, "the test", true), {.components = {{"outputs.changer", changer}}});
    EXPECT_THAT([&] { job.run(); }, testing::ThrowsMessage<Error>(testing::HasSubstr("was changed while")));
    EXPECT_EQ(sector.files().size(), 3U);
  }
}

TEST(PoseidonFaults, AReplicaThatWouldReplaceAnotherFileIsRefused) {
  const TestSector sector(eightTrees);
  const SectorPaths& paths = sector.paths;
  const fs::path& folder = sector.folder.path();
  fs::create_symlink("data", folder / "soft");
  fs::create_symlink("cache/p_aux", folder / "dangling");
  fs::create_hard_link(paths.data, folder / "hard");
  const auto before = sector.files();
  for (const fs::path& replica :
       {paths.data, paths.cache / ".." / "data", folder / "soft", folder / "hard", paths.layer(2)}) {
    EXPECT_THAT(sector.seal({"--replica", replica, "--overwrite"}), FailsWith(2, "the job reads")) << replica;
  }
  for (const fs::path& replica : {folder / "dangling", paths.pAux(), paths.tAux(), paths.treeFile(Tree::RLast, 7)}) {
    EXPECT_THAT(sector.seal({"--replica", replica, "--overwrite"}), FailsWith(2, "written twice")) << replica;
  }
  EXPECT_THAT(sector.seal({"--replica", paths.cache}), FailsWith(2, "is not a plain file"));
  EXPECT_THAT(sector.seal({"--cache", folder / "mistyped"}), FailsWith(1, "cannot open"));
  EXPECT_THAT(runPenstock(queueOf({paths, paths})), FailsWith(2, "written twice"));
  EXPECT_TRUE(sector.files() == before);
}

TEST(PoseidonFaults, AfterAFullDiskRunningAgainFinishesTheSector) {
  const TestSector sector(eightTrees);
  const auto inputs = sector.files();
  const Words seal =
      sector.command({binDirectory() / "penstock", "precommit2", "--backend", "cpu"}) + sector.dataFlags();
  // A limit on the size of files stands for a disk that is full from the start.
  EXPECT_THAT(runProgram(Words{"bash", "-c", R"(ulimit -f 8; exec "$@")", "-"} + seal), FailsWith(1, "File too large"));
  EXPECT_TRUE(sector.files() == inputs);
  EXPECT_THAT(runProgram(Words{"env", withFailingDisk(), "DISK_FULL_AT=40"} + seal), FailsWith(1, "No space left"));
  EXPECT_TRUE(sector.files() == inputs);
  ASSERT_THAT(sector.seal(), Succeeds());
  EXPECT_THAT(sector.run(Words{"poseidon", "check", "--backend", "cpu"} + sector.dataFlags()), Succeeds());
}

// Each file would fit.
TEST(PoseidonFaults, FilesOnOneDiskAreAddedUp) {
  const TestSector sector(eightTrees);
  const TempDirectory small;
  const Words onSmallDisk{"unshare",
                          "-rm",
                          "bash",
                          "-c",
                          R"(mount -t tmpfs -o size=48k none "$0" && cp "$1"/* "$0" && "${@:2}")",
                          small.path(),
                          sector.paths.cache};
  if (runProgram(onSmallDisk + Words{"true"}).status != 0) GTEST_SKIP() << "needs to mount a small file system";
  EXPECT_THAT(runProgram(onSmallDisk + sector.command({binDirectory() / "penstock", "precommit2"}) +
                         sector.dataFlags() + Words{"--cache", small.path()}),
              FailsWith(1, "not enough free space"));
}

TEST(PoseidonFaults, ASectorTooLargeForTheDiskFailsBeforeItStarts) {
  const TempDirectory folder;
  const SectorPaths paths{shapeOfSector(1ULL << 40, 2), folder.path(), {}, folder.path() / "replica"};
  if (fs::space(folder.path()).available > 2ULL << 40) GTEST_SKIP() << "the disk has room for the largest sector";
  EXPECT_THAT(runPenstock({"run", sourceDirectory() / "jobs/poseidon.toml", "--set", "source.sector_size=1TiB", "--set",
                           "source.caches=" + paths.cache.string(), "--set",
                           "source.replicas=" + paths.replica.string(), "--events", "1"}),
              FailsWith(1, "not enough free space"));
  EXPECT_TRUE(fs::is_empty(folder.path()));
}

TEST(PoseidonFaults, APartOfASectorIsNotSealed) {
  const TestSector sector(eightTrees);
  const auto before = sector.files();
  EXPECT_THAT(sector.seal({"--events", "7"}), FailsWith(1, "left out event 7"));
  EXPECT_THAT(sector.seal({"--only-events", "0,2-7"}), FailsWith(1, "left out event 1"));
  EXPECT_THAT(sector.seal({"--events", "0"}), FailsWith(1, "not sealed"));
  EXPECT_TRUE(sector.files() == before);
}

TEST(PoseidonFaults, WrongUsageIsRefused) {
  const TestSector sector(eightTrees);
  const std::pair<Words, const char*> cases[] = {{{"--sector-size", "big"}, "is not a sector size"},
                                                 {{"--sector-size", "32GB"}, "not 32000000000 bytes"},
                                                 {{"--sector-size", "3KiB"}, "a power of two"},
                                                 {{"--layers", "3"}, "cannot have 3 layers"},
                                                 {{"--data", ""}, "--data needs a value"},
                                                 {{"--in-place"}, "just one of"},
                                                 {{"--zero-data"}, "just one of"},
                                                 {{"--set", "source.run_columns=24"}, "not a power of two"}};
  for (const auto& [flags, message] : cases) EXPECT_THAT(sector.seal(flags), FailsWith(2, message));
  EXPECT_THAT(runPenstock({"precommit2", "--cache", "c", "--replica", "r", "--sector-size", "1MiB"}),
              FailsWith(2, "give the number of layers"));
  EXPECT_THAT(runPenstock(Words{"poseidon", "generate", "--cache", sector.paths.cache} + sector.shapeFlags()),
              FailsWith(2, "--overwrite"));
  EXPECT_THAT(runPenstock({"poseidon", "hash", "1", "2", "3"}), FailsWith(2, "no arity 3"));
  EXPECT_THAT(runPenstock({"poseidon", "hash", "1", toText(modulus)}), FailsWith(2, "not canonical"));
  EXPECT_THAT(runPenstock({"poseidon", "seal"}), FailsWith(2, "no action 'seal'"));
}

}  // namespace
}  // namespace penstock::poseidon::test
