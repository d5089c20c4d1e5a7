#include "DataFormats/Digis.h"
#include "DataFormats/PixelConditions.h"
#include "DataFormats/Vertices.h"
#include "test/Plugins/Pixel/ShippedJob.h"

namespace penstock::pixel {
namespace {

using ChangingConditions = ShippedJob;
RUN_ON_EACH_BACKEND(ChangingConditions);

std::vector<std::string> chainProducts() { return {"digis", "hits", "tracks", "vertices"}; }

float leadingZ(const test::StoredEvent& event) {
  const ConstView<Vertices> vertices = event.get<Vertices>();
  return vertices.z[vertices.by_sum_pt2[vertices.size - 1]];
}

TEST_P(ChangingConditions, EachEventSeesItsOwnBeamSpotAndGains) {
  const test::Collected changing =
      run("pixel-conditions.toml", chainProducts(), {"process.only_events=99,100,249,250,499,500"});
  struct Expected {
    const char* events;
    const char* x;
    const char* z;
    const char* scale;
  };
  test::Collected constant;
  for (const auto [events, x, z, scale] :
       {Expected{"99", "0", "0", "1"}, Expected{"100,249", "0", "0.5", "1"}, Expected{"250,499", "0", "0.5", "0.9"},
        Expected{"500", "0.002", "1", "0.9"}}) {
    using std::string_literals::operator""s;
    const test::Collected part =
        run("pixel.toml", chainProducts(),
            {"process.backend=cpu", "process.only_events="s + events, "conditions.beam.type=PixelBeamSpot",
             "conditions.beam.x="s + x, "conditions.beam.z="s + z, "conditions.gains.type=PixelGainScale",
             "conditions.gains.gains=source", "conditions.gains.scale="s + scale});
    constant.events.insert(constant.events.end(), part.events.begin(), part.events.end());
  }
  EXPECT_EQ(test::firstDifference(changing, constant), "");

  const test::Collected nominal = run("pixel.toml", chainProducts(), {"process.only_events=100,250"});
  EXPECT_NEAR(leadingZ(changing.events.at(1)), leadingZ(nominal.events.at(0)) - 0.5, 0.01);
  const auto firstCharge = [](const test::StoredEvent& event) { return event.get<Digis>().charge[0]; };
  const ChargeScale charge = vcalScales.of(nominal.events.at(1).get<Digis>().module[0]);
  EXPECT_NEAR(firstCharge(changing.events.at(3)) - charge.offset,
              0.9 * (firstCharge(nominal.events.at(1)) - charge.offset), 2);
}

TEST_P(ChangingConditions, GainsComeFromTheFileOfEachVersion) {
  const test::TempDirectory folder;
  const std::string data = folder.path() / "data";
  ASSERT_EQ(test::runPenstock({"simulate-pixel", data, "--events", "1", "--pileup", "0"}).status, 0);
  std::string gains = test::readFile(data + "/gain.bin");
  constexpr std::size_t tableAt = 24052;
  for (std::size_t gainCode = tableAt; gainCode < gains.size(); gainCode += 2) gains[gainCode] += 50;
  folder.write("higher.bin", gains);
  folder.write("damaged.bin", gains.substr(0, 10));
  const JobFile job = JobFile::read(
      folder.write("job.toml", "format = 1\ninclude = ['" + (test::sourceDirectory() / "jobs/pixel.toml").string() +
                                   R"(']
    [conditions.gains]
    type = "PixelGainFile"
    old = { valid = "1:0-1:1", path = "data/gain.bin" }
    new = { valid = "1:2-1:3", path = "higher.bin" }
    damaged = { valid = "1:4-1:4", path = "damaged.bin" })"));

  const test::Collected nominal = run("pixel.toml", {"digis"}, {"process.events=4"});
  const test::Collected changing = test::collect(job, {"digis"}, small({"process.events=4"}));
  for (std::size_t event = 0; event < 4; ++event) {
    const int change =
        changing.events.at(event).get<Digis>().charge[0] - nominal.events.at(event).get<Digis>().charge[0];
    EXPECT_THAT(change, event < 2 ? testing::Matcher<int>(0) : testing::Gt(0)) << "event " << event;
  }
  EXPECT_THAT(test::failureOf(job, small({})), testing::ContainsRegex("event 4.*damaged.bin"));
  EXPECT_THAT(test::failureOf(job, small({"process.only_events=5"})), testing::HasSubstr("no version is valid"));
}

TEST_P(ChangingConditions, AllTablesMayComeFromAFolderOrFromTheSimulatedDetector) {
  const test::TempDirectory folder;
  const std::string data = folder.path() / "data";
  ASSERT_EQ(test::runPenstock({"simulate-pixel", data, "--events", "1", "--pileup", "0"}).status, 0);
  const auto with = [](std::vector<std::string> overrides) {
    overrides.emplace_back("process.events=1");
    return run("pixel.toml", chainProducts(), overrides);
  };
  const test::Collected nominal = with({});
  EXPECT_EQ(test::firstDifference(with({"conditions.all.type=PixelSimulatedConditions"}), nominal), "");
  const std::vector<std::string> fromFolder{"conditions.all.type=PixelFolderConditions",
                                            "conditions.all.directory=" + data};
  EXPECT_EQ(test::firstDifference(with(fromFolder), nominal), "");
  folder.write("data/beamspot.bin", std::string(44, '\x3C'));  // 0.011 cm in each coordinate
  EXPECT_THAT(test::firstDifference(with(fromFolder), nominal), testing::HasSubstr("hits.hits"));
}

TEST(PixelGainScale, RefusesGainsThatWouldOverflowACharge) {
  EXPECT_THAT(test::failureOf(JobFile::read(test::sourceDirectory() / "jobs/pixel.toml"),
                              {"source.pool=0", "conditions.gains.type=PixelGainScale", "conditions.gains.gains=source",
                               "conditions.gains.scale=500"}),
              testing::HasSubstr("a scale of 500"));
}

}  // namespace
}  // namespace penstock::pixel
