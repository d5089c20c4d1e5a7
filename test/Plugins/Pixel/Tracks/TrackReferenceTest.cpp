// Against what Patatrack's serial program makes of events from CMS's simulation.

#include <cmath>
#include <sstream>

#include "test/Plugins/Pixel/Tracks/ListedHits.h"

namespace penstock::test::tracks {
namespace {

using pixel::Tracks;
using Row = std::map<std::string, std::string>;

std::vector<Row> readExpected(const std::string& name) {
  std::istringstream text(runProgram({"gzip", "-dcf", sharedDirectory() / "pixel/expected" / name}).out);
  std::string header;
  std::getline(text, header);
  std::vector<Row> rows;
  for (std::string line; std::getline(text, line);) {
    std::istringstream names(header);
    std::istringstream cells(line);
    Row& row = rows.emplace_back();
    for (std::string column; std::getline(names, column, ',');) std::getline(cells, row[column], ',');
  }
  return rows;
}

void expectSameTrack(const ConstView<Tracks>& tracks, std::size_t track, const Row& expected) {
  for (std::uint32_t hit = 0; hit < pixel::mostTrackHits; ++hit) {
    ASSERT_EQ(tracks.hits[track][hit], std::stoi(expected.at("hit" + std::to_string(hit))));
  }
  constexpr const char* qualities[] = {"bad", "duplicate", "good"};
  ASSERT_EQ(qualities[tracks.quality[track]], expected.at("quality"));
  if (tracks.quality[track] != pixel::looseTrack) return;

  const auto expectNear = [&](const std::string& name, float value, double floor) {
    const double reference = std::stod(expected.at(name));
    EXPECT_NEAR(value, reference, 1e-5 * std::abs(reference) + floor) << name;
  };
  const std::pair<std::string, const float*> columns[] = {{"phi", tracks.phi},
                                                          {"tip", tracks.tip},
                                                          {"q_over_pt", tracks.q_over_pt},
                                                          {"cot_theta", tracks.cot_theta},
                                                          {"zip", tracks.zip},
                                                          {"pt", tracks.pt},
                                                          {"eta", tracks.eta},
                                                          {"chi2", tracks.chi2}};
  for (const auto& [name, column] : columns) expectNear(name, column[track], 1e-8);
  // Patatrack's errors of phi and tip rest on a wrong Jacobian.
  for (std::uint32_t parameter = 2; parameter < 5; ++parameter) {
    expectNear("var_" + columns[parameter].first, tracks.covariance[track][pixel::varianceIndex(parameter)], 0);
  }
}

using TrackReference = EachBackend;
RUN_ON_EACH_BACKEND(TrackReference);

TEST_P(TrackReference, GivesPatatracksTracksInItsOrder) {
  SKIP_WITHOUT_SHARED("pixel");
  const Collected result = tracksOf(JobFile::read(sourceDirectory() / "jobs/pixel-patatrack.toml"),
                                    {"source.directory=" + (sharedDirectory() / "pixel/data").string()});
  const std::vector<Row> counts = readExpected("counts.csv");
  ASSERT_EQ(result.events.size(), counts.size());
  for (std::size_t event = 0; event < counts.size(); ++event) {
    SCOPED_TRACE(testing::Message() << "event " << event);
    const auto tracks = result.events[event].get<Tracks>();
    ASSERT_EQ(tracks.size, std::stoul(counts[event].at("tracks")));
    EXPECT_EQ(looseCount(tracks), std::stoul(counts[event].at("good_tracks")));
    if (event > 2) continue;
    const std::vector<Row> expected = readExpected("event" + std::to_string(event) + "_tracks.csv.gz");
    ASSERT_EQ(tracks.size, expected.size());
    // Patatrack gives the first of these twins, which is nearly straight, the wrong charge, and so keeps the second.
    const std::size_t twin = event == 0 ? 1776 : event == 2 ? 5012 : tracks.size;
    for (std::size_t track = 0; track < tracks.size && !HasFailure(); ++track) {
      if (track == twin || track == twin + 1) continue;
      SCOPED_TRACE(testing::Message() << "track " << track);
      expectSameTrack(tracks, track, expected[track]);
    }
  }
}

TEST_P(TrackReference, TheScoreKeepsPatatracksLongTracksOfCmssOwnSimulation) {
  SKIP_WITHOUT_SHARED("pixel");
  const Collected result =
      tracksOf(JobFile::read(sourceDirectory() / "jobs/pixel-data.toml"),
               {"source.directory=" + (sharedDirectory() / "pixel/data").string(), "process.events=2"});
  for (const StoredEvent& event : result.events) {
    const auto tracks = event.get<Tracks>();
    const std::vector<Row> expected = readExpected("event" + std::to_string(event.number) + "_tracks.csv.gz");
    ASSERT_EQ(tracks.size, expected.size());
    double sought = 0;
    double kept = 0;
    for (std::size_t track = 0; track < tracks.size; ++track) {
      if (expected[track].at("quality") != "good" || expected[track].at("hit3") == "-1") continue;
      ++sought;
      kept += tracks.quality[track] == pixel::looseTrack ? 1 : 0;
    }
    // The beam of event 1 is 0.4 mm from where its conditions say.
    EXPECT_GT(kept / sought, event.number == 0 ? 0.9 : 0.7) << "event " << event.number;
  }
}

}  // namespace
}  // namespace penstock::test::tracks
