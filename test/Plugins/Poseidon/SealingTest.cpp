#include "Framework/OutputFile.h"
#include "test/Plugins/Poseidon/TestSector.h"

namespace penstock::poseidon::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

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

TEST_P(PoseidonSealing, ASectorThatFailsLeavesTheRestOfTheQueueAlone) {
  const TestSector first(eightTrees, {"--seed", "1"});
  const TestSector broken(eightTrees, {"--seed", "2"});
  TestSector zeros(eightTrees, {"--seed", "3"});
  zeros.paths.data.clear();
  const Node good = replaceNode(broken.paths.layer(2), 200, modulus);
  const auto before = broken.files();
  const Words queue = queueOf({first.paths, broken.paths, zeros.paths}) + backendFlags() + Words{"--batch", "3"};

  const TempDirectory reports;
  const ProgramRun run = runPenstock(queue + Words{"--summary", reports.path() / "summary.json"});
  EXPECT_THAT(run, FailsWith(1, "1 of 3 sectors failed"));
  EXPECT_THAT(run.err, HasSubstr("node 200 of '" + broken.paths.layer(2).string() + "' is not canonical"));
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

TEST(PoseidonJob, ResumingKeepsOnlyAWholeSealOfTheseInputs) {
  const TestSector sector(eightTrees);
  ASSERT_THAT(sector.seal(), Succeeds());
  const auto expected = sector.files();
  for (const fs::path& lost :
       {sector.paths.replica, sector.paths.treeFile(Tree::C, 5), sector.paths.tAux(), sector.paths.pAux()}) {
    fs::remove(lost);
    ASSERT_THAT(sector.seal({"--resume"}), Succeeds());
    EXPECT_TRUE(sector.files() == expected) << lost;
  }
  EXPECT_THAT(sector.seal({"--resume"}).out, HasSubstr("kept from an earlier run"));
  EXPECT_THAT(sector.seal({"--resume", "--data", "mistyped"}), FailsWith(1, "cannot open"));

  // A finalised sector has no layers, so nothing ties it to any data.
  fs::remove(sector.paths.layer(1));
  fs::remove(sector.paths.layer(2));
  const auto finalised = sector.files();
  for (const Words& data : {sector.dataFlags(), Words{"--zero-data"}, Words{"--in-place"}})
    EXPECT_THAT(sector.run(Words{"precommit2", "--resume"} + data), FailsWith(1, "has a p_aux but no layers"));
  EXPECT_TRUE(sector.files() == finalised);
}

TEST(PoseidonJob, ASectorThatIsRefusedLeavesTheOthersAlone) {
  const TestSector refused(eightTrees);
  const TestSector other(eightTrees, {"--seed", "2"});
  refused.folder.write("replica", "stray");
  const auto before = refused.files();
  EXPECT_THAT(runPenstock(queueOf({refused.paths, other.paths})),
              testing::AllOf(FailsWith(1, "1 of 2 sectors failed"), FailsWith(1, "is no replica of these layers")));
  EXPECT_TRUE(refused.files() == before);
  EXPECT_THAT(other.run(Words{"poseidon", "check", "--backend", "cpu"} + other.dataFlags()), Succeeds());
}

TEST(PoseidonJob, AShardTouchesOnlyItsOwnSectors) {
  const TestSector first(eightTrees);
  const TestSector second(eightTrees, {"--seed", "2"});
  const Words queue = queueOf({first.paths, second.paths});
  const auto inputs = first.files();
  {
    const OutputClaim ofOtherShard(first.paths.pAux());
    const ProgramRun run = runPenstock(queue + Words{"--shard", "1/2"});
    EXPECT_THAT(run, Succeeds());
    EXPECT_THAT(run.out, testing::Not(HasSubstr("sector 0")));
  }
  EXPECT_TRUE(first.files() == inputs);
  const auto sealed = second.files();
  ASSERT_THAT(runPenstock(queue + Words{"--shard", "0/2", "--resume"}), Succeeds());
  EXPECT_TRUE(second.files() == sealed);
  for (const TestSector* sector : {&first, &second}) {
    EXPECT_THAT(sector->run(Words{"poseidon", "check", "--backend", "cpu"} + sector->dataFlags()), Succeeds());
  }
}

TEST(PoseidonJob, ALongQueueNeedsNoMoreDescriptorsOrMemory) {
  const TestSector model(shapeOfSector(2048, 0));
  ASSERT_THAT(model.seal(), Succeeds());
  const TempDirectory folder;
  std::vector<SectorPaths> sectors(80, model.paths);
  for (std::size_t index = 0; index < sectors.size(); ++index) {
    sectors[index].cache = folder.path() / std::to_string(index);
    sectors[index].replica = sectors[index].cache / "replica";
    fs::create_directory(sectors[index].cache);
    for (const unsigned layer : {1, 2}) fs::copy(model.paths.layer(layer), sectors[index].layer(layer));
  }
  const Words limited{"bash", "-c", R"(ulimit -n 64; exec "$@")", "-", binDirectory() / "penstock"};
  ASSERT_THAT(runProgram(limited + queueOf(sectors) + Words{"--backend", "cpu", "--streams", "2", "--memory", "128K"}),
              Succeeds());
  for (const SectorPaths& sector : sectors) EXPECT_EQ(readFile(sector.pAux()), readFile(model.paths.pAux()));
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
