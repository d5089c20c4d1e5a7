#include <fmt/format.h>

#include <random>

#include "Framework/JobGraph.h"
#include "Framework/Testing.h"
#include "test/Modules/TestModules.h"
#include "test/Support/Environment.h"

namespace penstock::test {
namespace {

using testing::HasSubstr;

const std::string base = R"(format = 1
[process]
events = 1
keep = ["options"]
[source]
type = "TestNumbers"
[modules.options]
type = "TestOptions"
)";

template <class Load>
std::string faultsOf(Load load) {
  try {
    checkJob(load());
  } catch (const UsageError& error) {
    return error.what();
  }
  return "(no fault)";
}

std::string faultsIn(const std::string& text) {
  return faultsOf([&] { return JobFile::parse(text, "job.toml"); });
}

std::string parametersOf(const JobFile& job, const std::vector<std::string>& overrides = {}) {
  return collect(job, {"source"}, overrides).summary.warnings.at(0).message;
}

TEST(JobFile, ValuesReachTheirParameters) {
  const JobFile job =
      JobFile::parse(base + "count = 8.0\nscale = 2\nmode = 'exact'\ntable = [[1, 2.5], []]", "job.toml");
  EXPECT_EQ(parametersOf(job), "8 2.0 exact  2");
  EXPECT_EQ(parametersOf(job, {"modules.options.count=3", "modules.options.mode=fast", "modules.options.file=2024.10"}),
            "3 2.0 fast 2024.10 2");
}

TEST(JobFile, IncludesComeFirstAndPathsStartFromTheirOwnFile) {
  const TempDirectory directory;
  directory.write("dé jà/base.toml", base + "count = 2\nscale = 3\nfile = 'in put'");
  const auto top = directory.write("top.toml", "include = 'dé jà/base.toml'\nmodules.options.count = 4");
  EXPECT_EQ(parametersOf(JobFile::read(top)), fmt::format("4 3.0 fast {}/dé jà/in put 0", directory.path().string()));
}

TEST(JobFile, AnotherTypeDropsTheIncludedKeys) {
  const TempDirectory directory;
  directory.write("base.toml", base + "count = 2");
  const auto top =
      directory.write("top.toml", "include = ['base.toml']\nmodules.options = {name = 'x', type = 'TestHook'}");
  EXPECT_EQ(faultsOf([&] { return JobFile::read(top); }), "(no fault)");
}

TEST(JobFile, ReadsWhatEditorsSave) {
  std::string text = "\xEF\xBB\xBF";
  for (const char letter : base + "count = 5") text += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT_THAT(parametersOf(JobFile::parse(text, "job.toml")), testing::StartsWith("5 "));
  for (const std::string& other :
       {std::string("\xFF\xFE[\0p\0", 6), std::string("[\0p\0", 4), std::string("# a\rformat = 1\r")})
    EXPECT_THAT(faultsIn(other), HasSubstr("is TOML in UTF-8"));
  EXPECT_THAT(failureOf(JobFile::parse(base, "job.toml"), {"modules.options.scale=.5"}), HasSubstr("such as 0.5"));
}

TEST(JobFile, ReportsAllFaultsTogetherWithLinesAndNearestNames) {
  const std::string faults = faultsIn(base + R"(cuont = 2
scale = "big"
[modules.next]
type = "testrepeat"
[modules.last]
type = "TestRepeat"
numbers = "sorce"
[Outputs.x]
)");
  EXPECT_THAT(faults, HasSubstr("job.toml:9: [modules.options] has no key 'cuont'; did you mean 'count'?"));
  EXPECT_THAT(faults, HasSubstr("job.toml:10: modules.options.scale must be a number, not \"big\""));
  EXPECT_THAT(faults, HasSubstr("job.toml:12: no plugin has a type 'testrepeat'; did you mean 'TestRepeat'?"));
  EXPECT_THAT(faults, HasSubstr("job.toml:15: nothing has the label 'sorce'; did you mean 'source'?"));
  EXPECT_THAT(faults, HasSubstr("job.toml:16: unknown section 'Outputs'; did you mean 'outputs'?"));
}

TEST(JobFile, NamesEachKindOfFault) {
  const std::string repeat = "[modules.r]\ntype = 'TestRepeat'\n";
  const std::string add = "[modules.add]\ntype = 'TestAdd'\nnumbers = 'source'\n";
  const std::string offsets =
      "[conditions]\na = {type = 'TestOffset', amount = 1}\nb = {type = 'TestOffset', amount = 2}\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"count = 9", "must be a whole number from 1 to 8, not 9"},
      {"count = 1.5", "must be a whole number"},
      {"small = 256", "it holds values from 0 to 255"},
      {"scale = nan", "must be a number"},
      {"scale = 1e300", "it holds values"},
      {"enabled = 'true'", "leave the quotes out"},
      {"mode = 'Fast'", "must be one of fast, exact"},
      {"file = 3", "put it in quotes"},
      {"table = [1, 2]", "a list, each a list, each a number"},
      {"file = 2026-01-01", "must be a number, text, true or false"},
      {"count = 7\nenabled = true", "job.toml:7: [modules.options]: count cannot be 7 when enabled"},
      {"backend = 'gpu'", "there is no back end 'gpu'"},
      {"count = ", "job.toml:9:"},
      {repeat, "needs 'numbers' to say where its Numbers come from; try \"source.numbers\" or"},
      {repeat + "numbers = 'options'", "offers several; try \"options.left\" or \"options.right\""},
      {repeat + "numbers = 'options.lft'", "did you mean 'options.left'?"},
      {repeat + "numbers = 'r'", "the inputs form a cycle: r needs r"},
      {repeat + "numbers = 'options.left'", "(no fault)"},
      {add, "nothing in the job makes that"},
      {add + offsets, "try \"a.offset\" or \"b.offset\""},
      {add + "offset = 'b'\n" + offsets, "(no fault)"},
      {"[conditions.c]\ntype = 'TestOffset'", "needs 'amount'"},
      {"[conditions.options]\ntype = 'TestOffset'\namount = 1", "has the label of [modules.options]"},
      {"[modules.c]\ntype = 'Count'", "Count belongs in [outputs.LABEL]"},
      {"[modules.option]\ncount = 1", "did you mean 'modules.options'?"},
      {"[[modules.list]]", "in single brackets"},
      {"[outputs]\ntype = 'Count'", "needs a section with a label"},
      {"[outputs.'a.b']", "has a dot"},
  };
  for (const auto& [added, expected] : cases) EXPECT_THAT(faultsIn(base + added), HasSubstr(expected)) << added;
  EXPECT_THAT(faultsIn(""), HasSubstr("needs a [source]"));
  EXPECT_THAT(faultsIn("threads = 1"), HasSubstr("stands before any section"));
  EXPECT_THAT(faultsIn("format = 2"), HasSubstr("newer release"));
  EXPECT_THAT(faultsIn("format = '1'"), HasSubstr("write format = 1, with no quotes"));
  EXPECT_THAT(faultsIn("process.streams = 1000000000"), HasSubstr("from 0 to 1024"));
  EXPECT_THAT(faultsIn("process.memory = 'lots'"), HasSubstr("such as 512MiB"));
  EXPECT_THAT(faultsIn("process.plugins = ['absent.so']"), HasSubstr("cannot load the plugin absent.so"));
}

struct Careless : Module {
  Parameter<std::string> type{this, "type", "x", ""};
  Parameter<int> limit{this, "limit", 500, "", Range{0, 10}};
  Parameter<float> tenth{this, "tenth", 0.1F, "", Range{0, 0.1}};
  Output<Numbers> one{this, "out", ""};
  Output<Numbers> other{this, "out", ""};
  Input<Numbers> in{this, "in", ""};

  // As if it had been compiled against another column list.
  Careless() { in.type.schema = &stale; }
  void produce(Event& /*event*/) const {}

  Schema stale{"Numbers", schemaOf<Numbers>().columns.first(1)};
};
PENSTOCK_REGISTER(Careless, "Has faulty declarations");

TEST(JobFile, ShowsTheLineThatIsNoTomlAndSaysWhereAnIncludeBelongs) {
  EXPECT_THAT([] { JobFile::parse("[process]\r\nseconds = 0,5\r\n", "job"); },
              testing::ThrowsMessage<UsageError>(HasSubstr("\n  | seconds = 0,5\n")));
  EXPECT_THAT(failureOf(JobFile::parse("[process]\ninclude = 'base.toml'", "job")),
              HasSubstr("before the file's first section"));
}

TEST(JobFile, NamesAPluginsFaultyDeclarations) {
  const std::string faults = faultsIn(base + "[modules.c]\ntype = 'Careless'\nin = 'source'");
  EXPECT_THAT(faults, HasSubstr("Careless declares 'type', but that name is taken"));
  EXPECT_THAT(faults, HasSubstr("Careless declares 'out', but that name is taken"));
  EXPECT_THAT(faults, HasSubstr("the plugin's default for modules.c.limit must be"));
  EXPECT_THAT(faults, HasSubstr("that name is offered with other columns"));
  EXPECT_THAT(faults, testing::Not(HasSubstr("tenth")));
}

TEST(JobFile, RefusesCyclesAndAbsurdSizes) {
  const TempDirectory directory;
  const auto faultsInFile = [&](const std::string& name) {
    return faultsOf([&] { return JobFile::read(directory.path() / name); });
  };
  directory.write("a.toml", "include = 'b.toml'");
  directory.write("b.toml", "\ninclude = './a.toml'");
  EXPECT_THAT(faultsInFile("a.toml"), testing::ContainsRegex("b.toml:2: .*a.toml includes itself"));
  for (int level = 0; level < 40; ++level) {
    directory.write(fmt::format("{}.toml", level), fmt::format("include = ['{0}.toml', '{0}.toml']", level + 1));
  }
  directory.write("40.toml", "");
  EXPECT_THAT(faultsInFile("0.toml"), HasSubstr("at most 64 files"));
  EXPECT_THAT(faultsInFile("absent.toml"), HasSubstr("No such file"));
  EXPECT_THAT(faultsInFile("."), HasSubstr("Is a directory"));
  EXPECT_THAT(faultsIn("a = " + std::string(100000, '[')), HasSubstr("nested"));
  std::string dotted = "a";
  for (int part = 0; part < 200000; ++part) dotted += ".a";
  EXPECT_THAT(faultsIn(dotted + " = 1"), HasSubstr("dots in a line"));
  EXPECT_THAT(faultsIn(std::string(2 << 20, ' ')), HasSubstr("at most 1 MiB"));
  const auto many = [](const char* line) {
    std::string text = base;
    for (int index = 0; index < 20000; ++index) text += fmt::format(fmt::runtime(line), index);
    return faultsIn(text);
  };
  EXPECT_THAT(many("k{} = 1\n"), HasSubstr("[modules.options] may have at most 256 keys"));
  EXPECT_THAT(many("k{}.a.b.c = 1\n"), HasSubstr("dots in keys"));
  EXPECT_THAT(many("[outputs.o{}]\n"), HasSubstr("at most 1000 sections"));
  EXPECT_THAT(many("[unknown{}]\n"), testing::EndsWith("stopped looking for more"));
}

TEST(JobFile, DamagedTextIsEitherAJobOrAUsageError) {
  const std::string text = base + "table = [[1, 2.5]]\n[modules.r]\ntype = 'TestRepeat'\nnumbers = \"options.left\"\n";
  std::mt19937 random(3);
  int refused = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    std::string damaged = text;
    const std::size_t place = random() % text.size();
    damaged.replace(place, random() % 4,
                    trial % 2 == 0 ? text.substr(random() % text.size(), random() % 12)
                                   : std::string(1, static_cast<char>(random())));
    const std::string faults = faultsIn(damaged);
    if (faults == "(no fault)") continue;
    ++refused;
    EXPECT_THAT(faults, HasSubstr("job.toml")) << damaged;
  }
  EXPECT_GT(refused, 2000);
}

}  // namespace
}  // namespace penstock::test
