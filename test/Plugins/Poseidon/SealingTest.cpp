#include <fcntl.h>
#include <sys/file.h>

#include <csignal>

#include "Framework/Error.h"
#include "Framework/Parallel.h"
#include "Plugins/Poseidon/Sector/Generator.h"
#include "Plugins/Poseidon/Sector/Outputs.h"
#include "test/Plugins/Poseidon/TestSector.h"

namespace penstock::poseidon::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr Shape eightTrees{2, 64, 8, 0};

class PoseidonSealing : public OnEachBackend {};
INSTANTIATE_FOR_EACH_BACKEND(PoseidonSealing);

TEST_P(PoseidonSealing, FilesDoNotDependOnHowTheWorkIsCut) {
  const TestSector sector(shapeOfSector(64 << 10, 4));
  const ProgramRun first = sector.seal({"--backend", "cpu"});
  ASSERT_THAT(first, Succeeds());
  EXPECT_THAT(first.out, HasSubstr("pace set by: the "));
  EXPECT_THAT(sector.run(Words{"poseidon", "check"} + sector.dataFlags() + backendFlags()), Succeeds());
  const auto expected = sector.files();
  const Words sparse{"--set", "modules.columns.variant=sparse", "--set", "modules.tree_c.variant=sparse"};
  for (const Words& flags : {Words{"--set", "source.run_columns=8", "--batch", "7", "--warmup", "70"},
                             Words{"--set", "source.run_columns=128", "--direct-io", "--streams", "3"} + sparse,
                             Words{"--set", "process.memory_debug=poison", "--set", "modules.replica.backend=cpu"}}) {
    ASSERT_THAT(sector.seal(backendFlags() + flags), Succeeds());
    EXPECT_TRUE(sector.files() == expected) << flags[1];
  }
}

Words queueOf(const std::vector<const TestSector*>& sectors) {
  Words words{"run", sourceDirectory() / "jobs/poseidon-queue.toml", "--set", "source.sector_size=16KiB"};
  for (const auto& [key, member] : {std::pair("caches", &SectorPaths::cache), std::pair("data", &SectorPaths::data),
                                    std::pair("replicas", &SectorPaths::replica)}) {
    std::string list;
    for (const TestSector* sector : sectors) list += "'" + (sector->paths.*member).string() + "',";
    words = words + Words{"--set", std::string("source.") + key + "=[" + list + "]"};
  }
  return words;
}

TEST_P(PoseidonSealing, ASectorThatFailsLeavesTheRestOfTheQueueAlone) {
  const TestSector first(eightTrees, {"--seed", "1"});
  const TestSector broken(eightTrees, {"--seed", "2"});
  TestSector zeros(eightTrees, {"--seed", "3"});
  zeros.paths.data.clear();
  const Node good = replaceNode(broken.paths.layer(2), 200, modulus);
  const auto before = broken.files();
  const Words queue = queueOf({&first, &broken, &zeros}) + backendFlags() + Words{"--batch", "3"};

  const TempDirectory reports;
  const ProgramRun run = runPenstock(queue + Words{"--summary", reports.path() / "summary.json"});
  EXPECT_THAT(run, FailsWith(1, "1 of 3 sectors failed"));
  EXPECT_THAT(run.err, HasSubstr("node 200 of '" + broken.paths.layer(2).string() + "' is not canonical"));
  EXPECT_EQ(run.err.find("node 200"), run.err.rfind("node 200"));
  for (const std::string& summary : {run.out, readFile(reports.path() / "summary.json")}) {
    EXPECT_THAT(summary, HasSubstr("NOT SEALED (" + broken.paths.cache.string() + "): node 200"));
    EXPECT_THAT(summary, HasSubstr(toText(readCommitments(zeros.paths).commR())));
  }
  EXPECT_TRUE(broken.files() == before);
  EXPECT_THAT(first.run(Words{"poseidon", "check", "--backend", "cpu"} + first.dataFlags()), Succeeds());
  EXPECT_THAT(zeros.run({"poseidon", "check", "--backend", "cpu", "--zero-data"}), Succeeds());
  EXPECT_THAT(first.run({"poseidon", "check", "--backend", "cpu", "--zero-data"}), FailsWith(1, "the last layer give"));
  EXPECT_EQ(readNodes(zeros.paths.replica), readNodes(zeros.paths.layer(2)));

  replaceNode(broken.paths.layer(2), 200, good);
  const fs::file_time_type sealedAt = fs::last_write_time(first.paths.replica);
  const ProgramRun resumed = runPenstock(queue + Words{"--resume"});
  EXPECT_THAT(resumed, Succeeds());
  EXPECT_THAT(resumed.out, HasSubstr(toText(readCommitments(first.paths).commR())));
  EXPECT_EQ(fs::last_write_time(first.paths.replica), sealedAt);
  EXPECT_THAT(broken.run(Words{"poseidon", "check", "--backend", "cpu"} + broken.dataFlags()), Succeeds());
}

TEST(PoseidonJob, ResumingDoesNotTrustTheSealOfOtherInputsOrALostReplica) {
  const TestSector sector(eightTrees);
  ASSERT_THAT(sector.seal(), Succeeds());
  const auto expected = sector.files();
  ASSERT_THAT(sector.run({"precommit2", "--overwrite"}), Succeeds());
  EXPECT_EQ(readNodes(sector.paths.replica), readNodes(sector.paths.layer(2)));
  EXPECT_THAT(sector.seal({"--resume"}), FailsWith(2, "no replica of these layers and this data"));
  // First under the trees of other data, then under its own.
  for (int round = 0; round < 2; ++round) {
    fs::remove(sector.paths.replica);
    ASSERT_THAT(sector.seal({"--resume"}), Succeeds());
    EXPECT_TRUE(sector.files() == expected);
  }
  EXPECT_THAT(sector.seal({"--resume"}).out, HasSubstr("kept from an earlier run"));
  EXPECT_THAT(sector.seal({"--resume", "--data", "mistyped"}), FailsWith(1, "p_aux.previous"));
  fs::rename(sector.paths.previousPAux(), sector.paths.pAux());

  // A finalised sector has no layers, and cannot be sealed again.
  fs::remove(sector.paths.layer(1));
  fs::remove(sector.paths.layer(2));
  EXPECT_THAT(sector.seal(), FailsWith(1, "cannot open"));
  EXPECT_THAT(sector.seal({"--resume"}), Succeeds());
}

TEST(PoseidonFaults, AFileThatIsNoEarlierReplicaIsReplacedOnlyOnRequest) {
  const TestSector sector(eightTrees);
  fs::copy(sector.paths.data, sector.paths.replica);
  fs::permissions(sector.paths.replica, fs::perms::owner_all);
  EXPECT_THAT(sector.run({"precommit2"}), FailsWith(2, "--overwrite"));
  EXPECT_EQ(readNodes(sector.paths.replica), readNodes(sector.paths.data));
  EXPECT_THAT(sector.seal({"--overwrite"}), Succeeds());
  EXPECT_EQ(fs::status(sector.paths.replica).permissions(), fs::perms::owner_all);
}

TEST(PoseidonFaults, ARerunReplacesNeitherTheDataNorItsSealWithOneOfZeros) {
  const TestSector sector(eightTrees);
  ASSERT_THAT(sector.seal({}), Succeeds());
  for (const fs::path& target : {sector.paths.data, sector.paths.replica}) {
    const auto before = readNodes(target);
    const Words withoutData{"precommit2", "--cache", sector.paths.cache, "--replica", target, "--resume"};
    EXPECT_THAT(runPenstock(withoutData + sector.shapeFlags()), FailsWith(2, "all zeros"));
    EXPECT_EQ(readNodes(target), before);
    EXPECT_TRUE(fs::exists(sector.paths.pAux()));
  }
}

TEST(PoseidonFaults, OfTwoJobsWithOneReplicaTheFirstFails) {
  const TestSector first(eightTrees);
  TestSector second(eightTrees);
  second.paths.replica = first.paths.replica;
  std::optional<SectorOutputs> earlier(first.paths);
  earlier->writeReplica(0, std::vector<Node>{{1}});
  SectorOutputs later(second.paths);
  later.writeReplica(0, std::vector<Node>{{2}});
  EXPECT_THROW(earlier->commit({}), Error);
  earlier.reset();
  EXPECT_FALSE(fs::exists(first.paths.pAux()));
  later.commit({});
  EXPECT_EQ(readNodes(first.paths.replica).at(0), Node{2});
}

TEST(PoseidonFaults, TheFirstBadNodeIsNamedAndNoPAuxIsLeft) {
  const TestSector sector(eightTrees);
  for (const fs::path& file : sector.paths.inputs()) {
    ASSERT_THAT(sector.seal(), Succeeds());
    EXPECT_FALSE(fs::exists(sector.paths.previousPAux()));
    const std::string sealed = readFile(sector.paths.pAux());
    const Node last = replaceNode(file, 511, {0, 0, 0, ~0ULL});
    const Node earlier = replaceNode(file, 321, modulus);
    EXPECT_THAT(sector.seal(), FailsWith(1, "node 321 of '" + file.string() + "' is not canonical"));
    EXPECT_FALSE(fs::exists(sector.paths.pAux()));
    EXPECT_EQ(readFile(sector.paths.previousPAux()), sealed);
    replaceNode(file, 511, last);
    replaceNode(file, 321, earlier);
  }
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

TEST(PoseidonFaults, AReplicaThatWouldReplaceAnotherFileIsRefused) {
  const TestSector sector(eightTrees);
  const SectorPaths& paths = sector.paths;
  const fs::path& folder = sector.folder.path();
  fs::create_symlink("data", folder / "soft");
  fs::create_symlink("cache/p_aux", folder / "dangling");
  fs::create_hard_link(paths.data, folder / "hard");
  fs::create_hard_link(paths.data, partialPath(folder / "unfinished"));
  const auto before = sector.files();
  for (const fs::path& replica : {paths.data, paths.cache / ".." / "data", folder / "soft", folder / "hard",
                                  folder / "dangling", folder / "unfinished", paths.layer(2), paths.pAux(),
                                  paths.layer(3), paths.cache / "t_aux", paths.treeFile(Tree::RLast, 7)}) {
    EXPECT_THAT(sector.seal({"--replica", replica}), FailsWith(2, "would destroy")) << replica;
  }
  EXPECT_THAT(sector.seal({"--replica", paths.cache}), FailsWith(2, "is not a plain file"));
  EXPECT_THAT(runPenstock(queueOf({&sector, &sector})), FailsWith(2, "would destroy"));
  EXPECT_TRUE(sector.files() == before);
}

// A warm-up writes runs but never finishes a sector, so the kill cannot come too late. A limit on the size of files
// stands for the full disk.
TEST(PoseidonFaults, AfterAKillOrAFullDiskRunningAgainFinishesTheSector) {
  const TestSector reference(eightTrees);
  ASSERT_THAT(reference.seal(), Succeeds());
  const std::string kill = R"("$@" --set process.warmup_seconds=60 &
                              until [[ -e $0 ]] || ! kill -0 $!; do sleep 0.01; done; kill -KILL $!; wait $!)";
  const std::string fillDisk = R"(ulimit -f 8; exec "$@")";
  for (const bool killed : {true, false}) {
    const TestSector sector(eightTrees);
    const auto inputs = sector.files();
    const Words shell{"bash", "-c", killed ? kill : fillDisk, partialPath(sector.paths.treeFile(Tree::C, 3))};
    const ProgramRun run = runProgram(shell + sector.command({binDirectory() / "penstock", "precommit2"}) +
                                      sector.dataFlags() + Words{"--backend", "cpu"});
    EXPECT_THAT(run, FailsWith(killed ? 128 + SIGKILL : 1, killed ? "" : "File too large"));
    auto left = sector.files();
    if (killed) {
      EXPECT_GT(std::erase_if(left, [](const auto& file) { return file.first.ends_with(".penstock-partial"); }), 0U);
    }
    EXPECT_TRUE(left == inputs);
    ASSERT_THAT(sector.seal(), Succeeds());
    EXPECT_TRUE(sector.files() == reference.files());
  }
}

// A killed run's file counts as free space, since it is removed first. A second link to it keeps the disk full.
TEST(PoseidonFaults, ADiskThatProvesFullWhileWritingLeavesNoOutputs) {
  const TestSector sector(eightTrees);
  const TempDirectory small;
  const Words onSmallDisk{"unshare",
                          "-rm",
                          "bash",
                          "-c",
                          R"(mount -t tmpfs -o size=16k none "$0" && head -c 16k /dev/zero > "$0/ballast" &&
                             ln "$0/ballast" "$0/.replica.penstock-partial" || exit 77
                             "$@"; status=$?; ls -A "$0"; exit $status)",
                          small.path()};
  if (runProgram(onSmallDisk + Words{"true"}).status != 0) GTEST_SKIP() << "needs to mount a small file system";
  const auto inputs = sector.files();
  const ProgramRun run = runProgram(onSmallDisk + sector.command({binDirectory() / "penstock", "precommit2"}) +
                                    Words{"--replica", small.path() / "replica"});
  EXPECT_THAT(run, FailsWith(1, "No space left on device"));
  EXPECT_EQ(run.out, "ballast\n");
  EXPECT_TRUE(sector.files() == inputs);
}

TEST(PoseidonJob, LongRunsReachTheirPlacesFromManyThreads) {
  constexpr std::size_t runs = 8;
  constexpr std::size_t runNodes = 1 << 17;
  const TempDirectory folder;
  const SectorPaths paths{
      shapeOfSector(runs * runNodes * sizeof(Node), 2), folder.path(), {}, folder.path() / "replica"};
  std::vector<Node> nodes(runs * runNodes);
  Generator{3}.fill(0, 0, nodes);
  SectorOutputs outputs(paths);
  parallelFor(runs, [&](std::size_t run) {
    std::vector<Node> reused(&nodes[run * runNodes], &nodes[run * runNodes] + runNodes);
    outputs.writeReplica(run * runNodes, reused);
    std::ranges::fill(reused, Node{});
  });
  outputs.commit({});
  EXPECT_TRUE(readNodes(paths.replica) == nodes);
}

TEST(PoseidonFaults, FreeSpaceIsClaimedForTheWholeQueue) {
  const TempDirectory folder;
  const SectorPaths paths{eightTrees, folder.path(), {}, folder.path() / "replica"};
  SpaceClaims claims;
  claimSpace(paths, claims);
  ASSERT_EQ(claims.size(), 1U);
  EXPECT_GE(claims.begin()->second, (512 + 8 * 74 + 2) * sizeof(Node));
  claims.begin()->second = fs::space(folder.path()).capacity;
  EXPECT_THAT([&] { claimSpace(paths, claims); }, testing::ThrowsMessage<Error>(HasSubstr("not enough free space")));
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

TEST(PoseidonFaults, APartOfASectorOrALockedCacheIsNotSealed) {
  const TestSector sector(eightTrees);
  const auto before = sector.files();
  EXPECT_THAT(sector.seal({"--events", "7"}), FailsWith(1, "left out column 448"));
  EXPECT_THAT(sector.seal({"--only-events", "0,2-7"}), FailsWith(1, "left out column 64"));
  EXPECT_THAT(sector.seal({"--events", "0"}), FailsWith(1, "not sealed"));
  const Descriptor cache(sector.paths.cache, O_RDONLY);
  ASSERT_EQ(flock(cache.number(), LOCK_EX), 0);
  EXPECT_THAT(sector.seal(), FailsWith(1, "another job is writing"));
  EXPECT_TRUE(sector.files() == before);
}

TEST(PoseidonFaults, WrongUsageIsRefused) {
  const TestSector sector(eightTrees);
  const std::pair<Words, const char*> cases[] = {
      {{"--sector-size", "big"}, "is not a sector size"}, {{"--sector-size", "32GB"}, "not 32000000000 bytes"},
      {{"--sector-size", "3KiB"}, "a power of two"},      {{"--layers", "3"}, "cannot have 3 layers"},
      {{"--data", ""}, "--data needs a value"},           {{"--set", "source.run_columns=24"}, "not a power of two"}};
  for (const auto& [flags, message] : cases) EXPECT_THAT(sector.seal(flags), FailsWith(2, message));
  EXPECT_THAT(runPenstock({"precommit2", "--cache", "c", "--replica", "r", "--sector-size", "1MiB"}),
              FailsWith(2, "give the number of layers"));
  EXPECT_THAT(runPenstock(Words{"poseidon", "generate", "--cache", sector.paths.cache} + sector.shapeFlags()),
              FailsWith(2, "--overwrite"));
  EXPECT_THAT(runPenstock({"poseidon", "hash", "1", "2", "3"}), FailsWith(2, "no arity 3"));
  EXPECT_THAT(runPenstock({"poseidon", "hash", "1", toText(modulus)}), FailsWith(2, "not canonical"));
  EXPECT_THAT(runPenstock({"poseidon", "seal"}), FailsWith(2, "no action 'seal'"));
}

TEST(PoseidonJob, TheGeneratorMakesWhatGenerateWrites) {
  const TestSector files(eightTrees, {"--seed", "9", "--period", "100"});
  ASSERT_THAT(files.seal(), Succeeds());
  const TestSector generated(eightTrees);
  for (const fs::path& input : generated.paths.inputs()) fs::remove(input);
  Words run{"run", sourceDirectory() / "jobs/poseidon.toml"};
  for (const std::string& setting :
       Words{"sector_size=16KiB", "layers=0", "seed=9", "period=100", "caches=" + generated.paths.cache.string(),
             "replicas=" + generated.paths.replica.string()}) {
    run = run + Words{"--set", "source." + setting};
  }
  ASSERT_THAT(runPenstock(run), Succeeds());
  const Words check{"poseidon", "check", "--samples", "5", "--period", "100", "--seed"};
  EXPECT_THAT(generated.run(check + Words{"9"}).out, testing::EndsWith(commitmentLines(readCommitments(files.paths))));
  EXPECT_THAT(generated.run(check + Words{"8"}), FailsWith(1, "the column does not hash"));
}

TEST(PoseidonJob, ValidatesOnTheGpu) {
  SKIP_WITHOUT_GPU();
  const Words validate{"validate", sourceDirectory() / "jobs/poseidon.toml", "--set", "source.sector_size=128KiB"};
  EXPECT_THAT(runPenstock(validate), Succeeds());
  EXPECT_THAT(runPenstock(validate + Words{"--variants", "columns=sparse,recurrence"}), Succeeds());
}

}  // namespace
}  // namespace penstock::poseidon::test
