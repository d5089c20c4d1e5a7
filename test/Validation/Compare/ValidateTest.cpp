// Runs the program itself on the modules of test/Modules/Planted.cu.

#include <nlohmann/json.hpp>

#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;
using Words = std::vector<std::string>;

constexpr std::string_view jobText = R"(
[source]
type = "GrainSource"
[modules.first]
type = "CopyGrains"
grains = "source"
[modules.second]
type = "CopyGrains"
grains = "first"
[modules.third]
type = "CopyGrains"
grains = "second.grains"
[modules."<b>"]
type = "MakeBeads"
grains = "third"
[outputs.count]
type = "Count"
keep = ["<b>"]
)";

struct Validated : ProgramRun {
  json findings;

  const json& product(std::string_view name) const {
    for (const json& entry : findings.at("products")) {
      if (entry.at("name").get<std::string>() == name) return entry;
    }
    throw std::runtime_error("no such product in\n" + out);
  }
  const json& firstDifference(std::string_view name) const { return product(name).at("differences").at(0); }
};

class Validate : public testing::Test {
 protected:
  std::string writeJob(const std::string& more = "") const {
    const std::string plugin = binDirectory() / "../lib/libPlantedModules.so";
    return folder.write("it's a $job.toml", "[process]\nplugins = ['" + plugin + "']" + std::string(jobText) + more);
  }

  Validated validate(const Words& flags, const std::string& moreJob = "") const {
    const std::filesystem::path path = folder.path() / "findings.json";
    std::filesystem::remove(path);
    Words words{"validate", writeJob(moreJob), "--json", path, "--backend", backend};
    words.insert(words.end(), flags.begin(), flags.end());
    Validated run{runPenstock(words), {}};
    if (std::filesystem::exists(path)) run.findings = json::parse(readFile(path));
    return run;
  }

  Validated plant(const std::string& fault, Words flags = {}, const std::string& moreJob = "") const {
    flags.insert(flags.end(), {"--set", "modules.second.variant=" + fault});
    return validate(flags, moreJob);
  }

  static ProgramRun runInShell(const json& difference) {
    const std::string command(difference.at("command").get<std::string>());
    return runProgram({"sh", "-c", "PATH=\"$0:$PATH\"; " + command, binDirectory()});
  }

  TempDirectory folder;
  std::string backend = "emulated";
};

class ValidateOnDevice : public Validate, public testing::WithParamInterface<const char*> {
 protected:
  void SetUp() override {
    backend = GetParam();
    if (backend == "cuda") {
      SKIP_WITHOUT_GPU();
    }
  }

  Validated expectCaught(const std::string& fault, const std::string& line) const {
    Validated run = plant(fault, {"--batch", "4"});
    EXPECT_EQ(run.status, 1) << run.err;
    EXPECT_THAT(run.out, HasSubstr("First differences in second.grains:\n  " + line));
    EXPECT_EQ(run.findings.at("first_failing_module"), "second");
    EXPECT_EQ(run.product("second.grains").at("events_with_differences"), 1);
    return run;
  }
};
INSTANTIATE_TEST_SUITE_P(Backends, ValidateOnDevice, testing::Values("emulated", "cuda"),
                         [](const auto& instance) { return std::string(instance.param); });

TEST_P(ValidateOnDevice, PassesRightCodeInAnyOrderOfKeyedRows) {
  const Validated run = validate({"--batch", "3"});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_THAT(run.out, HasSubstr("PASSED"));
  EXPECT_EQ(run.findings.at("events"), 20);
  EXPECT_EQ(run.findings.at("products").size(), 5U);
  EXPECT_EQ(run.product("<b>.links").at("objects"), 200);
}

TEST_P(ValidateOnDevice, ACutMayNameAnOutputByItsModulesLabel) {
  const Validated run = validate({}, R"toml(
    [modules.beads]
    type = "MakeBeads"
    grains = "third"
    [modules.some]
    type = "Filter"
    cut = "count(beads) > 1"
    [outputs.chosen]
    type = "Count"
    keep = ["some"]
  )toml");
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_THAT(run.out, HasSubstr("\n  some."));
}

TEST_P(ValidateOnDevice, LocatesAFlippedBit) {
  const Validated run = expectCaught("bit", "event 5, row 3, mass: 4 (cpu) against 4.0000005 (" + backend + ")\n");
  EXPECT_EQ(run.product("second.grains").at("differing"), 1);
  EXPECT_EQ(run.product("third.grains").at("passed"), false);
  EXPECT_EQ(run.product("<b>.beads").at("differing"), 0) << "its declared tolerance covers the last bit";
}

TEST_P(ValidateOnDevice, LocatesALostObject) {
  const Validated run = expectCaught("lose", "event 5, row 3: only in cpu: id=503 mass=4 place=0,0.75");
  for (const char* name : {"second.grains", "<b>.beads", "<b>.links"}) {
    EXPECT_EQ(run.product(name).at("missing"), 1) << name;
    EXPECT_EQ(run.product(name).at("differing"), 0) << name;
    EXPECT_EQ(run.firstDifference(name).at("reference_row"), 3) << name;
  }
  EXPECT_EQ(run.product("<b>.beads").at("passed"), true) << "199 of 200 is above its declared share";
}

TEST_P(ValidateOnDevice, LocatesTwoSwappedObjects) {
  const Validated run = expectCaught("swap", "event 5, row 3, id: 503 (cpu) against 507");
  EXPECT_THAT(run.out, HasSubstr("event 5, row 7, id: 507 (cpu) against 503"));
  EXPECT_EQ(run.product("second.grains").at("differing"), 2);
  EXPECT_EQ(run.product("<b>.beads").at("differing"), 0);
  EXPECT_EQ(run.product("<b>.links").at("differing"), 2) << "two grains now point at other beads";
}

TEST_P(ValidateOnDevice, LocatesANan) { expectCaught("nan", "event 5, row 3, place[1]: 0.75 (cpu) against nan"); }

TEST_P(ValidateOnDevice, BlamesOnlyTheWrongModuleOnTheReferencesInputs) {
  const Validated run = plant("lose", {"--mode", "module"});
  EXPECT_EQ(run.status, 1) << run.err;
  EXPECT_THAT(run.out, HasSubstr("the first module that departs is 'second'"));
  for (const char* name : {"first.grains", "third.grains", "<b>.links"}) {
    EXPECT_EQ(run.product(name).at("passed"), true) << name;
  }
}

TEST_P(ValidateOnDevice, ComparesVariants) {
  const Validated run = validate({"--variants", "second=lose,right"});
  EXPECT_EQ(run.status, 1) << run.err;
  EXPECT_THAT(run.out, HasSubstr("event 5, row 3: only in variant right: id=503"));
  EXPECT_THAT(run.out, HasSubstr("Not compared: first: it is the same in both arms"));
  EXPECT_EQ(run.product("third.grains").at("extra"), 1);
}

TEST_P(ValidateOnDevice, AgreesWithItselfOverTwentyRuns) {
  const Validated run = validate({"--repeat", "20"});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_EQ(run.findings.at("runs").size(), 20U);
  EXPECT_EQ(run.product("<b>.links").at("objects"), 19 * 200);
}

TEST_P(ValidateOnDevice, LocatesAResultThatDependsOnTheBatch) {
  const Validated run = plant("batched", {"--repeat", "20"}, "[tolerances.second]\nabsolute = 1\nshare = 0.5");
  EXPECT_EQ(run.status, 1) << run.err;
  EXPECT_THAT(run.out,
              HasSubstr("second.grains:\n  event 5, row 3, mass: 4 (" + backend + " run 1) against 4.0000005"));
  EXPECT_THAT(runInShell(run.firstDifference("second.grains")).out, HasSubstr("event 5, row 3, mass"));
}

TEST_F(Validate, RecreatesAFirstRunThatNeedsItsNeighbours) {
  const Validated run = plant("batched", {"--repeat", "3", "--batch", "2"});
  EXPECT_THAT(run.out, HasSubstr("mass: 4.0000005 (emulated run 1) against 4 (emulated run 3)"));
}

TEST_F(Validate, FailsWhenTheFirstRunNeverComesBack) {
  backend = "cpu";
  const Validated run = plant("first_time", {"--repeat", "2"});
  EXPECT_EQ(run.status, 1) << run.err;
  EXPECT_THAT(run.out, HasSubstr("second.grains:\n  event 5, row unknown, mass: digest"));
}

TEST_F(Validate, IsExactToTheSignOfZeroAndTheLastOf64Bits) {
  EXPECT_THAT(plant("sign").out, HasSubstr("place[0]: 0 (cpu) against -0"));
  const std::string lenient = "[tolerances.second]\ncolumns = ['count']\nabsolute = 0.5";
  const Validated run = plant("count", {"--mode", "module"}, lenient);
  EXPECT_EQ(run.product("second.grains").at("columns").at(3).at("largest_residual"), 1.0);
  EXPECT_THAT(run.out, HasSubstr("count: -9223372036854775805 (cpu) against -9223372036854775804"));
}

TEST_F(Validate, RepeatCommandRunsInAShellOnJustThatEvent) {
  const Validated run = plant("nan", {"--mode", "module", "--set", "tolerances.<b>.share=0.5"});
  const ProgramRun again = runInShell(run.firstDifference("second.grains"));
  EXPECT_EQ(again.status, 1) << again.err;
  EXPECT_THAT(again.out, HasSubstr("1 event, each module"));
  EXPECT_THAT(again.out, HasSubstr("event 5, row 3, place[1]"));
}

TEST_F(Validate, JobFileAdjustsTolerancesKeysAndShares) {
  const std::string both = "[tolerances.copies]\nproducts = ['second', 'third.grains']\n";
  EXPECT_EQ(plant("drift", {}, both + "relative = 2e-6").status, 0);
  EXPECT_EQ(plant("drift", {}, both + "relative = 5e-7").status, 1);
  EXPECT_EQ(plant("drift", {}, both + "absolute = 2e-5").status, 0);
  EXPECT_EQ(plant("drift", {}, both + "absolute = 5e-6").status, 1);
  EXPECT_EQ(plant("drift", {}, both + "relative = 1\ncolumns = ['place']").status, 1);
  EXPECT_EQ(plant("drift", {"--set", "tolerances.<b>.relative=0"}, both + "relative = 1").status, 1);
  EXPECT_EQ(plant("nan", {}, both + "absolute = 1e300").status, 1);
  EXPECT_EQ(plant("swap", {"--mode", "module"}, both + "key = ['id']").status, 0);
  EXPECT_EQ(plant("bit", {}, both + "share = 0.995").status, 0);
  EXPECT_EQ(plant("bit", {}, both + "share = 0.996").status, 1);
  EXPECT_EQ(validate({"--set", "tolerances.<b>.key=[]"}).status, 1);
}

TEST_F(Validate, RunAndCheckReadTolerancesToo) {
  EXPECT_EQ(runPenstock({"run", writeJob("[tolerances.first]\nrelative = 1e-6"), "--backend", "cpu"}).status, 0);
  for (const auto& [section, message] :
       {std::pair("[tolerances.frist]\nshare = 0.5", "did you mean 'first'?"),
        std::pair("[tolerances.first]\nkey = ['masss']", "there is no column 'masss'; did you mean 'mass'?"),
        std::pair("[tolerances.first]\ncolumns = ['mass']", "needs `absolute` or `relative`"),
        std::pair("[tolerances.first]\nrelative = -1", "0 or more"),
        std::pair("[tolerances.first]\nshare = 0", "would pass anything"),
        std::pair("[tolerances.'<b>']\ncolumns = ['bead']\nabsolute = 1", "cannot have a tolerance")}) {
    const ProgramRun run = runPenstock({"check", writeJob(section)});
    EXPECT_EQ(run.status, 2) << section;
    EXPECT_THAT(run.err, HasSubstr(message));
  }
}

TEST_F(Validate, ComparingNothingIsAnErrorThatWritesNothing) {
  std::vector<std::pair<Words, std::string>> cases{
      {{"--events", "0"}, "the job has no events"},
      {{"--events", "0", "--repeat", "2"}, "the job has no events"},
      {{"--set", "source.rows=0"}, "every product is empty"},
      {{"--backend", "cpu"}, "no module of the job runs on a device"},
      {{"--backend", "cpu", "--variants", "second=right,bit"}, "runs no kernels"},
      {{"--set", "outputs.count.keep=source", "--repeat", "2"}, "makes a collection"}};
  if (!haveGpu()) cases.push_back({{"--backend", "auto"}, "there is no GPU"});
  for (const auto& [flags, message] : cases) {
    const Validated run = validate(flags);
    EXPECT_EQ(run.status, 1) << message;
    EXPECT_THAT(run.err, testing::AllOf(HasSubstr("nothing was compared"), HasSubstr(message)));
    EXPECT_TRUE(run.findings.is_null());
  }
}

TEST_F(Validate, SaysWhatItLeftOut) {
  const Validated run = plant("bit", {"--mode", "module", "--set", "modules.second.backend=cpu"});
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("Not compared: second: the job keeps it on the CPU"));
}

TEST_F(Validate, RefusesWrongUsage) {
  for (const Words& flags : std::vector<Words>{{"--mode", "all"},
                                               {"--repeat", "1"},
                                               {"--repeat", "2", "--mode", "chain"},
                                               {"--variants", "second"},
                                               {"--variants", "second=bit,bit"},
                                               {"--variants", "fourth=right,bit"},
                                               {"--variants", "second=right,typo"},
                                               {"--variants", "<b>=right,bit"}}) {
    EXPECT_EQ(validate(flags).status, 2) << flags.back();
  }
}

TEST_F(Validate, ReplacesOnlyItsOwnKindOfReport) {
  for (const auto& [flag, other] : {std::pair("--json", R"({"format":1,"events":3})"), {"--html", "<html>"}}) {
    const std::string path = folder.write("report", other);
    EXPECT_THAT(validate({flag, path}).err, HasSubstr("holds something else"));
    EXPECT_EQ(readFile(path), other);
    EXPECT_EQ(validate({flag, path, "--overwrite"}).status, 0);
    EXPECT_EQ(validate({flag, path}).status, 0);
  }
}

TEST_F(Validate, ReportHasPlotsAndKeepsLabelsAsText) {
  const std::filesystem::path path = folder.path() / "report.html";
  EXPECT_EQ(plant("drift", {"--html", path}).status, 1);
  const std::string page = readFile(path);
  EXPECT_THAT(page, HasSubstr("Validation failed"));
  EXPECT_THAT(page, HasSubstr("mass: residuals"));
  EXPECT_THAT(page, HasSubstr("&#60;b&#62;.beads: agrees"));
  EXPECT_THAT(page, Not(HasSubstr("<b>")));
}

}  // namespace
}  // namespace penstock::test
