// The language of cuts: its meaning on every back end, its messages and its limits.

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "Framework/Random.h"
#include "test/Framework/OnDevice.h"

namespace penstock::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

PENSTOCK_COLLECTION(Mixed, (float, x, ""), (double, y, ""), (std::int8_t, small, ""), (std::uint16_t[3], triple, ""),
                    (std::int64_t, time, ""), (std::uint64_t, stamp, ""));
PENSTOCK_COLLECTION(Linked, (float, weight, ""), (Index<Linked>, next, ""));

constexpr std::uint64_t firstStamp = 18'446'744'073'709'000'000U;
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

struct Row {
  float x;
  double y;
  int small;
  int middle;
};

std::vector<Row> rowsOf(std::uint64_t event) {
  constexpr std::array<std::size_t, 9> sizes{3, 0, 1, 32, 33, 7, 257, 2, 600};
  constexpr std::array odd{nan, std::numeric_limits<double>::infinity(), -0.0, 0.1};
  std::vector<Row> rows;
  for (std::size_t row = 0; row < sizes[event % sizes.size()]; ++row) {
    const auto draw = [&](unsigned which) { return uniformAt(event, 4 * row + which); };
    const bool isOdd = event % 4 == 3 && row == 1;
    rows.push_back({static_cast<float>(isOdd ? odd[event / 4 % odd.size()] : 8 * draw(0) - 4), 6 * draw(1) - 2,
                    static_cast<int>(7 * draw(2)) - 3, static_cast<int>(5 * draw(3))});
  }
  return rows;
}

struct TestMixedRows : Source {
  Output<Mixed> mixed{this, "mixed", "Columns of many types"};
  Output<Linked> linked{this, "linked", "Rows that point at one another"};

  std::uint64_t size() const override { return 18; }
  EventId id(std::uint64_t number) const override { return {7, firstStamp + number}; }
  void produce(Event& event) const override {
    auto& out = event.create(mixed);
    for (const Row& row : rowsOf(event.number())) {
      const std::size_t index = out.append();
      out.x[index] = row.x;
      out.y[index] = row.y;
      out.small[index] = static_cast<std::int8_t>(row.small);
      std::fill_n(out.triple[index], 3, 999);
      out.triple[index][1] = static_cast<std::uint16_t>(row.middle);
      out.time[index] = std::numeric_limits<std::int64_t>::min() + static_cast<std::int64_t>(index);
      out.stamp[index] = firstStamp + index;
    }
    auto& links = event.create(linked, 2);
    for (const int row : {0, 1}) {
      links.weight[row] = static_cast<float>(row) / 10;
      links.next[row] = 1 - row;
    }
  }
};
PENSTOCK_REGISTER(TestMixedRows, "Rows for expressions");

JobFile mixedJob() { return JobFile::parse("source.type = 'TestMixedRows'\nmodules.menu.type = 'Menu'", "job"); }

// A random expression: its text, with only the brackets that it needs, and its meaning, written out afresh.
struct Sample {
  std::string text;
  int bond;
  std::function<double(const std::vector<Row>&, const Row*)> value;
};

class Sampler {
 public:
  explicit Sampler(unsigned seed) : random_(seed) {}

  Sample condition(int depth, bool ofRow) {
    const unsigned choice = depth <= 0 ? 0 : pick(ofRow ? 6 : 8);
    if (choice == 3)
      return joined("and", 2, condition(depth - 1, ofRow), condition(depth - 1, ofRow), std::logical_and{});
    if (choice == 4)
      return joined("or", 1, condition(depth - 1, ofRow), condition(depth - 1, ofRow), std::logical_or{});
    if (choice == 5) return prefixed("not ", 3, condition(depth - 1, ofRow), std::logical_not{});
    if (choice == 6) return overRows("any", condition(depth - 1, true), 0, 0, std::logical_or{});
    if (choice == 7) return overRows("all", condition(depth - 1, true), 1, 1, std::logical_and{});
    const Sample left = number(depth - 1, ofRow);
    const Sample right = pick(2) == 0 ? constant() : number(depth - 1, ofRow && pick(2) == 0);
    const std::array<Sample, 6> all{
        joined("<", 4, left, right, std::less{}),
        joined("<=", 4, left, right, std::less_equal{}),
        joined(">", 4, left, right, std::greater{}),
        joined(">=", 4, left, right, std::greater_equal{}),
        joined("==", 4, left, right, std::equal_to{}),
        joined("!=", 4, left, right, [](double a, double b) { return std::islessgreater(a, b); })};
    return all[pick(all.size())];
  }

 private:
  using Rows = std::vector<Row>;
  using Binary = std::function<double(double, double)>;

  unsigned pick(std::size_t choices) { return random_() % choices; }

  static double least(double a, double b) { return std::isunordered(a, b) ? nan : a < b ? a : b; }
  static double greatest(double a, double b) { return std::isunordered(a, b) ? nan : a > b ? a : b; }

  Sample number(int depth, bool ofRow) {
    if (depth <= 0 && ofRow) return column();
    const auto inner = [&] { return number(depth - 1, ofRow); };
    const auto other = [&] { return pick(3) == 0 ? constant() : number(depth - 1, ofRow && pick(4) != 0); };
    switch (depth <= 0 || (!ofRow && pick(2) == 0) ? 8 + pick(4) : pick(8)) {
      case 0:
        return joined("+", 5, inner(), other(), std::plus{});
      case 1:
        return joined("-", 5, other(), inner(), std::minus{});
      case 2:
        return joined("*", 6, inner(), other(), std::multiplies{});
      case 3:
        return joined("/", 6, other(), inner(), std::divides{});
      case 4:
        return prefixed("-", 7, inner(), std::negate{});
      case 5:
        return called("abs", inner(), [](double a) { return std::abs(a); });
      case 6:
        return called("sqrt", inner(), [](double a) { return std::sqrt(a); });
      case 7: {
        Sample both = joined(",", 0, inner(), other(), greatest);
        return {"max(" + both.text + ")", 8, both.value};
      }
      case 8:
        return overRows("count", condition(depth - 1, true), 0, 0, std::plus{});
      case 9:
        return overRows("sum", number(depth - 1, true), 0, 0, std::plus{});
      case 10:
        return overRows("min", number(depth - 1, true), HUGE_VAL, nan, least);
      default:
        return overRows("max", number(depth - 1, true), -HUGE_VAL, nan, greatest);
    }
  }

  Sample constant() {
    const double value = pick(9) / 2.0;
    return {fmt::format("{}", value), 8, [value](const Rows&, const Row*) { return value; }};
  }

  Sample column() {
    const unsigned choice = pick(4);
    return {std::array{"source.x", "source.mixed.y", "`source`.small", "source.triple[1]"}[choice], 8,
            [choice](const Rows&, const Row* row) {
              return std::array<double, 4>{row->x, row->y, 1.0 * row->small, 1.0 * row->middle}[choice];
            }};
  }

  static std::string bracketed(const Sample& part, int bond) {
    return part.bond < bond ? "(" + part.text + ")" : part.text;
  }

  static Sample joined(const char* symbol, int bond, const Sample& left, const Sample& right, const Binary& join) {
    return {fmt::format("{} {} {}", bracketed(left, bond), symbol, bracketed(right, bond + 1)), bond,
            [=](const Rows& rows, const Row* row) { return join(left.value(rows, row), right.value(rows, row)); }};
  }

  static Sample prefixed(const char* prefix, int bond, const Sample& part,
                         const std::function<double(double)>& change) {
    return {prefix + bracketed(part, bond), bond,
            [=](const Rows& rows, const Row* row) { return change(part.value(rows, row)); }};
  }

  static Sample called(const char* name, const Sample& part, const std::function<double(double)>& change) {
    return {fmt::format("{}({})", name, part.text), 8, prefixed("", 0, part, change).value};
  }

  // In the order that the manual states.
  static Sample overRows(const char* name, const Sample& part, double start, double ofNone, const Binary& join) {
    const auto known = std::make_shared<std::map<const Rows*, double>>();
    return {fmt::format("{}({})", name, part.text), 8, [=](const Rows& rows, const Row*) {
              if (rows.empty()) return ofNone;
              if (known->contains(&rows)) return known->at(&rows);
              std::vector<double> lanes(32, start);
              for (std::size_t row = 0; row < rows.size(); ++row) {
                lanes[row % 32] = join(lanes[row % 32], part.value(rows, &rows[row]));
              }
              for (std::size_t half = 16; half > 0; half /= 2) {
                for (std::size_t lane = 0; lane < half; ++lane) lanes[lane] = join(lanes[lane], lanes[lane + half]);
              }
              return (*known)[&rows] = lanes[0];
            }};
  }

  std::mt19937 random_;
};

class Expressions : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cuda") {
      SKIP_WITHOUT_GPU();
    }
    emulateDevice(1, 0);
    for (std::uint64_t event = 0; event < 18; ++event) events_.push_back(rowsOf(event));
  }

  static Collected run(JobFile job, const std::string& label, const std::vector<std::string>& keep) {
    job.set("modules." + label + ".backend", GetParam(), "the test");
    Collected result = collect(std::move(job), keep, {"process.batch=4", "process.streams=1"});
    EXPECT_EQ(std::ranges::find(result.summary.modules, label, &Summary::Module::label)->backend, GetParam());
    return result;
  }

  // Of one event, as 1 or 0 for each cut.
  static std::string decide(std::uint64_t event, const std::vector<std::string>& cuts) {
    JobFile job = mixedJob();
    job.set("modules.menu.paths.rows", "count(source.mixed) > 0", "the test");
    for (std::size_t cut = 0; cut < cuts.size(); ++cut)
      job.set(fmt::format("modules.menu.paths.p{}", cut), cuts[cut], "the test");
    const Collected result = run(job, "menu", {"menu"});
    std::string decisions;
    for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
      decisions += std::to_string(result.events.at(event).get<Decision>(fmt::format("menu.p{}", cut)).accept[0]);
    }
    return decisions;
  }

  std::vector<std::vector<Row>> events_;
};
INSTANTIATE_TEST_SUITE_P(Backends, Expressions, testing::Values("cpu", "emulated", "cuda"),
                         [](const auto& backend) { return backend.param; });

TEST_P(Expressions, RandomCutsMeanWhatTheManualSays) {
  Sampler sampler(2026);
  JobFile job = mixedJob();
  std::vector<Sample> cuts;
  for (int cut = 0; cut < 150; ++cut) {
    job.set(fmt::format("modules.menu.paths.p{}", cut), cuts.emplace_back(sampler.condition(1 + cut % 4, false)).text,
            "the test");
  }
  std::size_t accepted = 0;
  for (const StoredEvent& event : run(job, "menu", {"menu"}).events) {
    for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
      const double decision = event.get<Decision>(fmt::format("menu.p{}", cut)).accept[0];
      ASSERT_EQ(decision, cuts[cut].value(events_[event.number], nullptr)) << event.number << ": " << cuts[cut].text;
      accepted += decision != 0 ? 1 : 0;
    }
  }
  EXPECT_GT(accepted, cuts.size() * events_.size() / 4);
  EXPECT_LT(accepted, cuts.size() * events_.size() * 3 / 4);
}

TEST_P(Expressions, RandomSelectorsKeepTheRowsThatPassInTheirOrder) {
  Sampler sampler(7);
  std::size_t keptRows = 0;
  for (int round = 0; round < 12; ++round) {
    const Sample cut = sampler.condition(1 + round % 3, true);
    JobFile job = JobFile::parse(
        "source.type = 'TestMixedRows'\nmodules.good = {type = 'Selector', rows = 'source.mixed'}", "job");
    job.set("modules.good.cut", cut.text, "the test");
    for (const StoredEvent& event : run(job, "good", {"good"}).events) {
      const std::vector<Row>& rows = events_[event.number];
      std::vector<std::uint64_t> expected;
      for (std::size_t row = 0; row < rows.size(); ++row) {
        if (cut.value(rows, &rows[row]) != 0) expected.push_back(firstStamp + row);
      }
      const ConstView<Mixed> kept = event.get<Mixed>();
      ASSERT_EQ(std::vector(kept.stamp, kept.stamp + kept.size), expected) << event.number << ": " << cut.text;
      for (std::size_t row = 0; row < kept.size; ++row) {
        ASSERT_EQ(kept.triple[row][1], rows[expected[row] - firstStamp].middle);
        ASSERT_EQ(kept.small[row], rows[expected[row] - firstStamp].small);
      }
      keptRows += kept.size;
    }
  }
  EXPECT_GT(keptRows, 1000);
}

TEST_P(Expressions, CompareAndSubtractIntegersOf64BitsExactly) {
  EXPECT_EQ(
      decide(0, {"count(source.stamp == 18446744073709000001) == 1", "count(source.stamp > 18446744073709000000) == 2",
                 "count(source.time < -9223372036854775807) == 1", "all(source.time < source.stamp)",
                 "sum(source.stamp - 18446744073709000000) == 3", "event.id == 18446744073709000000",
                 "event.id == 18446744073709000001", "event.run == 7 and event.number == 0"}),
      "11111101");
}

TEST_P(Expressions, NoComparisonWithNanHolds) {
  EXPECT_EQ(decide(3, {"max(source.x) > -10", "max(source.x) != 0", "not max(source.x) > 0",
                       "count(source.x == source.x) == 31", "count(source.x != 77) == 31", "0 / 0 == 0 / 0",
                       "1 / 0 > 1e308", "all(1 / (source.small - source.small) > 1e308)", "sqrt(-1) < 0"}),
            "001110110");
  EXPECT_EQ(decide(1, {"min(source.x) > 0", "max(source.x) < 0", "sum(source.x) == 0", "all(source.x > 9)",
                       "any(source.x < 9)"}),
            "00110");
}

TEST_P(Expressions, RoundEachStepAndMatchAConstantToAFloat) {
  // A fused multiplication and addition would keep the 2^-60.
  const std::string near = "(1 + 0 * source.y + 1 / 1073741824)";
  EXPECT_EQ(
      decide(0, {fmt::format("all({0} * {0} - (1 + 2 / 1073741824) == 0)", near), "count(source.weight == 0.1) == 1",
                 "max(source.weight) > 0.1", "7 / 2 == 3.5", "true + (1 < 2) + false == 2"}),
      "11011");
}

TEST_P(Expressions, ASelectorDropsAColumnThatPointsAtItsOwnRows) {
  const JobFile job = JobFile::parse(R"(
    source.type = "TestMixedRows"
    modules.again = {type = "Selector", rows = "heavy", cut = "heavy.weight < 1"}
    modules.heavy = {type = "Selector", rows = "source.linked", cut = "source.weight > 0"})",
                                     "job");
  const Collected result = run(job, "heavy", {"again"});
  const StoredCollection& kept = result.events.at(0).products.at("again.rows");
  EXPECT_EQ(kept.size, 1);
  EXPECT_EQ(kept.columns.size(), 1);
}

std::string mistakeIn(const std::string& cut) {
  JobFile job = mixedJob();
  job.set("modules.menu.paths.cut", cut, "here");
  job.set("modules.menu.paths.other", "true", "there");
  job.set("modules.my-rows.type", "TestOptions", "there");
  try {
    checkJob(job);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "";
}

TEST(ExpressionFaults, SayWhereAndWhatToTry) {
  EXPECT_EQ(mistakeIn("count(source.smal > 2) > 1"),
            "here: modules.menu.paths.cut, at character 7: 'source' has no 'smal'; did you mean 'small'?\n"
            "    | count(source.smal > 2) > 1\n"
            "    |       ^");
  for (const auto& [cut, advice] : std::vector<std::pair<std::string, std::string>>{
           {"", "a name, a number or '(' should come here, not the end"},
           {"othr", "did you mean 'other'?"},
           {"any(sorce.x > 1)", "did you mean 'source'?"},
           {"any(small > 1)", "as in 'source.small'"},
           {"count(my-rows.left) > 1", "write `my-rows`, in backquotes"},
           {"count(`my-rows`) > 1", "name one, as in my-rows.left or my-rows.right"},
           {"cont(source.x > 1) > 1", "did you mean 'count'?"},
           {"other && other", "write 'and'"},
           {"other OR other", "write 'or'"},
           {"1 = 1", "write '=='"},
           {"2 ** 2 > 1", "there are no powers"},
           {"max(source.x) > 2GeV", "'2GeV' is no number"},
           {"0 < max(source.x) < 2", "two values at a time"},
           {"(other", "')' should come here"},
           {"source.x > 2", "put it in any(), all() or count()"},
           {"max(source.x)", "this is a number"},
           {"count(source.x) > 1", "this is a number"},
           {"sum(source.mixed) > 1", "this is a whole collection"},
           {"count(other) > 1", "needs a column"},
           {"any(source.x > source.weight)", "rows of another collection"},
           {"any(source.x > 1 and other)", "rows cannot be joined with a decision"},
           {"any(source.triple > 1)", "choose from triple[0] to triple[2]"},
           {"any(source.triple[3] > 1)", "choose from triple[0] to triple[2]"},
           {"any(source.x[0] > 1)", "'x' is no array"},
           {"prescale(2.5)", "a whole number"},
           {"event.lumi > 1", "an event has no 'lumi'"},
           {"other and menu.cut", "cycle"}}) {
    EXPECT_THAT(mistakeIn(cut), AllOf(HasSubstr("here: modules.menu.paths.cut, at character"), HasSubstr(advice)))
        << cut;
  }
}

TEST(ExpressionFaults, ComeWithTheJobsOtherFaults) {
  const JobFile job = JobFile::parse(R"(source.type = "TestMixedRows"
    process.thread = 2
    modules.good = {type = "Selector", rows = "source.linked", cut = "source.x > 1"}
    outputs.count = {type = "Count", keep = "good", when = "menu.a or"}
    modules.renamed = {type = "Filter", cut = "true", inputs.sorce = "good"}
    [modules.menu]
    type = "Menu"
    [modules.menu.paths]
    a = "max(source.z) > 1"
    b = "a and"
    "c-d" = "true")",
                                     "job");
  EXPECT_THAT(failureOf(job),
              AllOf(HasSubstr("job:2: [process] has no key 'thread'"), HasSubstr("job:3: modules.good.cut, at"),
                    HasSubstr("job:4: outputs.count.when, at character 10"),
                    HasSubstr("job:5: modules.renamed.inputs.sorce: no expression"),
                    HasSubstr("job:9: modules.menu.paths.a, at character 5"), HasSubstr("job:10: modules.menu.paths.b"),
                    HasSubstr("job:11: \"c-d\" cannot be")));
}

TEST(ExpressionFaults, TheLimitsAreAsStated) {
  const auto repeated = [](std::string_view text, std::size_t times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
  };
  EXPECT_EQ(mistakeIn(repeated("(", 32) + "true" + repeated(")", 32)), "");
  for (const char* opening : {"(", "not ", "-", "abs("}) {
    EXPECT_THAT(mistakeIn(repeated(opening, 33) + "true"), HasSubstr("at most 32 deep"));
  }
  EXPECT_THAT(mistakeIn(repeated("other or other and 1 < 1 + 1 * (", 20) + "1" + repeated(")", 20)),
              HasSubstr("nested too deeply"));
  EXPECT_EQ(mistakeIn(repeated("other or ", 2221) + "other      "), "");
  EXPECT_THAT(mistakeIn(repeated(" ", 20'001)), HasSubstr("at most 20000 characters"));
}

TEST(ExpressionFaults, AnyTextIsRunOrRefused) {
  const std::array words{"(",     ")",    "count(",   "max(",     "any(",  ",",     " and ",      " or ",
                         "not ",  "-",    "/",        "source.x", "other", ">",     "==",         "1",
                         "[",     "]",    ".",        "`",        "e",     "\xC3",  "true",       "2>1",
                         "other", " or ", "event.id", "\n",       "menu.", "1e999", "prescale(3)"};
  std::mt19937 random(5);
  unsigned valid = 0;
  for (int round = 0; round < 1500; ++round) {
    std::string cut;
    for (unsigned word = random() % 6; word < 6; ++word) cut += words[random() % words.size()];
    const std::string mistake = mistakeIn(cut);
    ASSERT_TRUE(mistake.empty() || mistake.starts_with("here: modules.menu.paths.cut, at character")) << cut << mistake;
    if (!mistake.empty() || ++valid > 20) continue;
    JobFile job = mixedJob();
    job.set("modules.menu.paths.cut", cut, "here");
    job.set("modules.menu.paths.other", "true", "there");
    EXPECT_EQ(collect(job, {"menu"}, {"process.events=2"}).events.size(), 2) << cut;
  }
  EXPECT_GT(valid, 20);
}

}  // namespace
}  // namespace penstock::test
