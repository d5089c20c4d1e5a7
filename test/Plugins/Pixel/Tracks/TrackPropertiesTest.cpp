#include <fmt/format.h>

#include <cmath>
#include <random>
#include <set>

#include "DataFormats/PixelDetector.h"
#include "test/Plugins/Pixel/Tracks/ListedHits.h"

namespace penstock::test::tracks {
namespace {

using pixel::Tracks;

// What duplicate removal promises.
void expectLooseTracksApart(const ConstView<Tracks>& tracks, bool isByScore = true) {
  std::set<std::pair<std::int32_t, std::int32_t>> doublets;
  std::multimap<std::int32_t, std::size_t> tracksOfHit;
  for (std::size_t track = 0; track < tracks.size; ++track) {
    const std::vector<std::int32_t> hits = hitsOf(tracks, track);
    ASSERT_GE(hits.size(), 3);
    ASSERT_TRUE(std::ranges::is_sorted(hits));
    if (tracks.quality[track] != pixel::looseTrack) continue;
    for (std::size_t step = 1; step < hits.size(); ++step)
      ASSERT_TRUE(doublets.emplace(hits[step - 1], hits[step]).second);
    std::set<std::size_t> met;
    for (const std::int32_t hit : hits) {
      for (auto [entry, end] = tracksOfHit.equal_range(hit); entry != end; ++entry) {
        const std::size_t other = hitsOf(tracks, entry->second).size();
        ASSERT_GT(std::max(other, hits.size()), 3);
        ASSERT_TRUE(isByScore ? met.insert(entry->second).second : other == hits.size());
      }
      tracksOfHit.emplace(hit, track);
    }
  }
}

class RandomEvents {
 public:
  explicit RandomEvents(unsigned seed) : engine_(seed) {}

  double between(double least, double most) { return std::uniform_real_distribution(least, most)(engine_); }

  // A jet on all ten layers, with twin hits, steps of no length, and kinks on both sides of the cuts.
  HitList next() {
    HitList hits;
    const double axis = between(0, 1) < 0.5 ? 3.14 * static_cast<int>(between(0, 2)) : between(-3, 3);
    for (int particles = static_cast<int>(between(0, 150)); particles > 0; --particles) {
      const TrueTrack track{axis + between(-0.1, 0.1), 1 / between(-0.025, 0.025), between(-5, 5), between(-10, 10)};
      double r = between(2, 3);
      for (std::uint32_t layer = 0; layer < pixel::layerCount; ++layer) {
        r += between(0, 1) < 0.05 ? 0 : between(0, 4);
        if (between(0, 1) < 0.3) continue;
        for (int twins = static_cast<int>(between(1, 2.3)); twins > 0; --twins)
          hits.push_back(blurred(track.hitAt(layer, r)));
      }
    }
    return sortedByModule(hits);
  }

  // Straight tracks through the barrel that all have nearly the same phi, with twin hits.
  HitList sheet(int particles) {
    HitList hits;
    const double axis = between(-3, 3);
    for (; particles > 0; --particles) {
      const TrueTrack track{axis + between(0, 0.002), 2000, between(-1, 1), between(-5, 5)};
      for (std::uint32_t layer = 0; layer < pixel::barrelLayerCount; ++layer) {
        for (int twins = static_cast<int>(between(1, 2.3)); twins > 0; --twins) {
          hits.push_back(blurred(track.hitAt(layer, 3 + 4 * layer + between(0, 0.5))));
          hits.back().size = 0;
        }
      }
    }
    return sortedByModule(hits);
  }

 private:
  ListedHit blurred(ListedHit hit) {
    hit.module += static_cast<std::uint32_t>(between(0, 3));
    hit.size = static_cast<std::int16_t>(between(-30, 60));
    if (between(0, 1) < 0.5) return hit;
    hit.x += static_cast<float>(between(-0.003, 0.003));
    hit.z += static_cast<float>(between(-0.05, 0.05));
    return hit;
  }

  std::mt19937 engine_;
};

// Most of the 45 pairs, in a scrambled order.
std::string randomLayerPairs(RandomEvents& random) {
  std::map<double, std::string> rows;
  for (std::uint32_t outer = 0; outer < pixel::layerCount; ++outer) {
    for (std::uint32_t inner = 0; inner < outer; ++inner) {
      if (random.between(0, 1) < 0.4) continue;
      const int window = static_cast<int>(random.between(100, 1500));
      const int starts = random.between(0, 1) < 0.7 ? 1 : 0;
      rows[random.between(0, 1)] = fmt::format("[{}, {}, {}, -60, 60, 12, {}],", inner, outer, window, starts);
    }
  }
  std::string list;
  for (const auto& entry : rows) list += entry.second;
  return "modules.tracks.layer_pairs=[" + list + "]";
}

using TrackProperties = EachBackend;
RUN_ON_EACH_BACKEND(TrackProperties);

TEST_P(TrackProperties, HoldForRandomHitsAndCuts) {
  std::size_t loose = 0;
  for (unsigned seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    RandomEvents random(seed);
    std::vector<HitList> events(19);
    for (HitList& hits : events) hits = random.next();
    Settings settings{fmt::format("modules.tracks.min_hits={}", 3 + seed / 4 * (seed - 3))};
    const bool isByScore = seed % 2 == 0;
    settings.emplace_back(isByScore ? "modules.tracks.min_score=-10" : "modules.tracks.selection=cuts");
    if (seed > 0) {
      settings.push_back(randomLayerPairs(random));
      settings.push_back(fmt::format("modules.tracks.max_kink_barrel={}", random.between(0, 0.01)));
      settings.push_back(fmt::format("modules.tracks.fishbone_cos2={}", random.between(0.9999, 1)));
    }
    const Collected result = tracksOf(events, settings);
    for (const StoredEvent& event : result.events) {
      expectLooseTracksApart(event.get<Tracks>(), isByScore);
      loose += looseCount(event.get<Tracks>());
    }
  }
  EXPECT_GT(loose, 1000);
}

// The GPU sorts each connection's two doublets into sectors of phi. Its shared memory holds 1024 of those at once.
TEST_P(TrackProperties, HoldIfAllDoubletsShareOneSector) {
  RandomEvents random(1);
  std::vector<HitList> events;
  for (const int particles : {3, 40, 120, 0, 25, 60}) events.push_back(random.sheet(particles));
  std::vector<std::size_t> counts;
  for (const std::string cosine : {"1", "0.99999", "0.999"}) {
    const Collected result = tracksOf(events, {barrelLadder(), "modules.tracks.fishbone_cos2=" + cosine});
    for (const StoredEvent& event : result.events) expectLooseTracksApart(event.get<Tracks>());
    counts.push_back(result.events[2].get<Tracks>().size);
  }
  EXPECT_GT(counts[0], 5000);
  EXPECT_LT(counts[1], counts[0]);
  EXPECT_LT(counts[2], counts[1]);
}

// The GPU looks hits up in bands, which must hold all that the cuts pass, also where a formula is near its rounding.
TEST_P(TrackProperties, HoldAtAnyScaleOfDetectorAndCuts) {
  std::size_t found = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    RandomEvents random(seed);
    const auto powerOfTen = [&](double least, double most) { return std::pow(10, random.between(least, most)); };
    const double scale = powerOfTen(-4, 1);
    const double kink = seed % 4 == 0 ? 0 : powerOfTen(-7, -0.5);
    const double shift = seed % 3 == 0 ? random.between(-300, 300) : 0;
    const double axis = random.between(-4, 4);
    HitList hits;
    for (int particle = 0; particle < 45; ++particle) {
      const TrueTrack track{axis + random.between(-1, 1), 100 * scale, random.between(-3, 3),
                            shift + scale * random.between(-10, 10)};
      double r = 0;
      for (std::uint32_t layer = 0; layer < 3; ++layer) {
        r += scale * (particle % 5 == 0 ? powerOfTen(-5, 0) : random.between(2, 4));
        hits.push_back(track.hitAt(layer, r));
        hits.back().z += static_cast<float>(kink * scale * random.between(-8, 8));
      }
    }
    const Collected result =
        tracksOf({sortedByModule(hits)},
                 {barrelLadder(static_cast<int>(random.between(2000, 16384))), "modules.tracks.doublet_min_pt=0",
                  fmt::format("modules.tracks.doublet_max_z0={}", std::abs(shift) + 8 * scale),
                  fmt::format("modules.tracks.max_kink_barrel={}", kink), "modules.tracks.max_curvature=1000",
                  fmt::format("modules.tracks.max_beam_distance_first_layer={}", scale),
                  fmt::format("modules.tracks.fishbone_cos2={}", 1 - powerOfTen(-8, -2))});
    expectLooseTracksApart(result.events[0].get<Tracks>());
    found += result.events[0].get<Tracks>().size;
  }
  EXPECT_GT(found, 300);
}

// Hits that come from a file may have any iphi. The GPU must then not conclude from it where their circles go.
TEST_P(TrackProperties, HoldIfPhiDisagreesWithThePosition) {
  RandomEvents random(1);
  std::vector<HitList> events(12);
  for (std::size_t event = 0; event < events.size(); ++event) {
    events[event] = random.next();
    for (ListedHit& hit : events[event]) {
      if (event % 2 == 0 || hit.module >= pixel::firstModuleOf(2))
        hit.phiError = static_cast<std::int16_t>(random.between(-20, 20) * static_cast<double>(event));
    }
  }
  std::size_t found = 0;
  for (const StoredEvent& event : tracksOf(events, {"modules.tracks.max_beam_distance_first_layer=0.01"}).events)
    found += event.get<Tracks>().size;
  EXPECT_GT(found, 500);
}

// Returns how many rows of `all` are missing from `fewer`, which must have the others unchanged and in order.
std::size_t countDroppedTriplets(const StoredEvent& all, const StoredEvent& fewer) {
  const auto tracks = all.get<Tracks>();
  const auto kept = fewer.get<Tracks>();
  std::size_t next = 0;
  for (std::size_t track = 0; track < tracks.size; ++track) {
    if (next < kept.size && hitsOf(kept, next) == hitsOf(tracks, track)) {
      EXPECT_EQ(kept.quality[next], tracks.quality[track]);
      EXPECT_EQ(kept.chi2[next++], tracks.chi2[track]);
    } else {
      EXPECT_EQ(hitsOf(tracks, track).size(), 3);
      EXPECT_NE(tracks.quality[track], pixel::looseTrack);
    }
  }
  EXPECT_EQ(next, kept.size);
  return tracks.size - kept.size;
}

TEST_P(TrackProperties, DroppingHopelessTripletsChangesNoOtherTrack) {
  const JobFile job = JobFile::read(sourceDirectory() / "jobs/pixel.toml");
  for (unsigned seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    RandomEvents random(seed);
    Settings settings{"source.pool=0", "process.events=2", fmt::format("source.seed={}", seed)};
    if (seed > 0) {
      settings.push_back(fmt::format("modules.tracks.min_score={}", random.between(-3, 4)));
      settings.push_back(fmt::format("modules.tracks.alignment_error={}", random.between(0, 0.004)));
      settings.push_back(fmt::format("modules.tracks.triplet_min_pt={}", random.between(0, 1)));
      settings.push_back(fmt::format("modules.tracks.layer_radiation_lengths=[{}]", random.between(0, 0.04)));
    }
    const Collected all = tracksOf(job, settings);
    settings.emplace_back("modules.tracks.keep_hopeless=false");
    const Collected fewer = tracksOf(job, settings);
    for (std::size_t event = 0; event < all.events.size(); ++event)
      EXPECT_GT(countDroppedTriplets(all.events[event], fewer.events[event]), 100);
  }
}

Collected simulatedTracks(const std::string& job, int pileup, int events) {
  return tracksOf(JobFile::read(sourceDirectory() / "jobs" / job),
                  {"source.pool=0", fmt::format("source.pileup={}", pileup), fmt::format("process.events={}", events)});
}

TEST_P(TrackProperties, HoldForSimulatedEventsUpToPileUp200) {
  for (const auto& [pileup, events] : {std::pair{0, 8}, {50, 3}, {200, 1}}) {
    const Collected result = simulatedTracks("pixel.toml", pileup, events);
    for (const StoredEvent& event : result.events) {
      expectLooseTracksApart(event.get<Tracks>());
      EXPECT_GT(looseCount(event.get<Tracks>()), 5 * pileup);
    }
  }
}

TEST_P(TrackProperties, TheQuadrupletJobFindsNoTriplets) {
  const Collected result = simulatedTracks("pixel-quadruplets.toml", 30, 1);
  const auto tracks = result.events[0].get<Tracks>();
  EXPECT_GT(looseCount(tracks), 50);
  for (std::size_t track = 0; track < tracks.size; ++track) ASSERT_GE(hitsOf(tracks, track).size(), 4);
}

}  // namespace
}  // namespace penstock::test::tracks
