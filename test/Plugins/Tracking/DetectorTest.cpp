#include <fmt/format.h>
#include <fmt/ranges.h>

#include "Framework/Random.h"
#include "Plugins/Tracking/Detector/Alignment.h"
#include "Plugins/Tracking/Events/EventFiles.h"
#include "Plugins/Tracking/Kalman/Helix.h"
#include "test/Plugins/Tracking/TrackingJobs.h"

namespace penstock::tracking {
namespace {

// Two modules of 20 by 60 mm, at x = 50 mm and at x = 100 mm. Their u is along y, and their v along z.
const std::string trackMlModules =
    "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_yu,rot_zu,rot_xv,rot_yv,rot_zv,module_t,module_minhu,"
    "module_maxhu,module_hv,pitch_u,pitch_v\n"
    "9,2,1,100,0,0,0,1,0,0,0,1,0.15,10,10,30,0.05,0.1\n"
    "8,4,7,50,0,0,0,1,0,0,0,1,0.15,10,10,30,0.05,0.1\n";
const std::string actsModules =
    "volume_id,boundary_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_yu,rot_zu,rot_xv,rot_yv,rot_zv,bounds_type,"
    "bound_param0,bound_param1,bound_param2,bound_param3,module_t,pitch_u,pitch_v\n"
    "8,1,0,0,0,0,0,1,0,0,0,1,0,1,25,400,3.14,0,-1,-1,-1\n"
    "9,0,2,1,100,0,0,0,1,0,0,0,1,7,10,10,30,0,0.3,0.05,0.1\n"
    "8,0,4,7,50,0,0,0,1,0,0,0,1,6,-10,-30,10,30,0.3,0.05,0.1\n";

class DetectorFiles : public testing::Test {
 protected:
  Detector twoModules(const std::vector<std::uint32_t>& volumes = {}) const {
    return {readDescription(folder_.write("modules.csv", trackMlModules)), volumes};
  }

  Detector described(const std::string& sections) const {
    folder_.write("modules.csv", trackMlModules);
    const std::string head = "format = 1\ndetector = { unit = 'mm', modules = 'modules.csv' }\n";
    Detector detector(readDescription(folder_.write("detector.toml", head + sections)), {});
    detector.complete({.field = {}, .beam = Beam{{0, 0, 0}, 0.001F, 5}, .energyLoss = {}, .layers = {}});
    return detector;
  }

  EventData hitsOf(const std::string& text, const std::vector<std::uint32_t>& volumes = {}) const {
    return readHits(folder_.write("hits.csv", text), twoModules(volumes));
  }

  test::TempDirectory folder_;
};

TEST_F(DetectorFiles, TheTablesOfTrackMlAndActsGiveTheSameModules) {
  for (const std::string& text : {trackMlModules, actsModules}) {
    const Detector detector(readDescription(folder_.write("table.csv", text)), {});
    ASSERT_EQ(detector.modules.size(), 2);
    EXPECT_EQ(nameOf(detector.layers[0]).text(), "8-4");
    EXPECT_TRUE(detector.layers[0].isBarrel);
    EXPECT_NEAR(detector.layers[1].position, 10, 0.05);
    for (const DetectorModule& module : detector.modules) {
      EXPECT_FLOAT_EQ(module.halfWidths[0], 1);
      EXPECT_FLOAT_EQ(module.halfLength, 3);
      EXPECT_FLOAT_EQ(module.thickness, 0.03F);
    }
  }
}

TEST_F(DetectorFiles, ErrorsAndMaterialFollowTheModulesUnlessStated) {
  const Detector detector = described("field.bz = 2\n[layers.9]\nerrors = [0.01, 0.02]\nradiation_lengths = 0.05\n");
  EXPECT_FLOAT_EQ(detector.modules[0].errors[0], 0.005F / std::sqrt(12.0F));
  EXPECT_NEAR(detector.layers[0].radiationLengths, 0.0032, 1e-4);
  EXPECT_FLOAT_EQ(detector.modules[1].errors[1], 0.002F);
  EXPECT_FLOAT_EQ(detector.layers[1].radiationLengths, 0.05F);
}

// Bz = 2 - z^2 / 100 has no divergence if Br = r z / 100, with lengths in cm.
TEST_F(DetectorFiles, ASeriesAndAMapGiveTheSameField) {
  std::string map = "r,z,br,bz\n";
  for (int z = 0; z <= 40; ++z) {
    for (int r = 0; r <= 120; r += 10) map += fmt::format("{},{},{},{}\n", r, z, r * z / 1e4, 2 - z * z / 1e4);
  }
  folder_.write("field.csv", map);
  for (const char* keys : {"map = 'field.csv'", "scale = 100\nseries = [[2, 0, -1]]"}) {
    const Detector detector = described(fmt::format("[field]\n{}\n", keys));
    Random random(1, 0);
    for (int point = 0; point < 100; ++point) {
      const auto r = static_cast<float>(random.uniform(0, 10));
      const auto z = static_cast<float>(random.uniform(-3, 3));
      EXPECT_NEAR(fieldAt(detector.field[0], r, z).z, 2 - z * z / 100, 1e-4) << keys;
      EXPECT_NEAR(fieldAt(detector.field[0], r, z).rOverR, z / 100, 1e-4) << keys;
    }
  }
}

TEST_F(DetectorFiles, FaultsAreNamed) {
  folder_.write("small.csv", "r,z,br,bz\n0,0,0,2\n10,0,0,2\n0,3,0,2\n10,3,0,2\n");
  const auto barrels = [](int volume, std::size_t layers, const char* keys) {
    return fmt::format("[barrels.more]\nvolume = {}\nradii = [{}]\nhalf_length = 500\nradiation_lengths = 0\n{}\n",
                       volume, fmt::join(std::vector(layers, 200), ", "), keys);
  };
  const std::pair<std::string, std::string> faults[] = {
      {"", "field is not known"},
      {"field.map = 'small.csv'", "check the unit, or extend the map"},
      {"field.bz = 2\n[layers.5]\nefficiency = 0.5", "no such volume or layer"},
      {barrels(8, 1, ""), "volume 8 is already in use"},
      {barrels(1, mostLayers - 1, ""), "513 layers, and the limit is 512"},
      {barrels(1, 1, "module_size = [0.0001, 1]\npitch = [1, 1]"), "at most 4000000 modules"}};
  for (const auto& fault : faults) EXPECT_THAT([&] { described(fault.first); }, failsWith(fault.second));
  EXPECT_THAT([&] { twoModules({7}); }, failsWith("no volume 7 with modules, only 8, 9"));
}

TEST_F(DetectorFiles, AlignmentMovesTurnsAndKillsModules) {
  const Detector detector = twoModules();
  const auto aligned = [&](const std::string& text) {
    return placementsOf(detector.modules, namedModulesOf(detector), folder_.write("alignment.csv", text), {0.1});
  };
  const std::vector<ModulePlacement> placements = aligned("module_id,dy,rz,live\n1,2,0.01,0\n");
  EXPECT_TRUE(placements[0].isLive);
  EXPECT_FALSE(placements[1].isLive);
  EXPECT_FLOAT_EQ(placements[1].frame.centre.y, 0.2F);
  EXPECT_NEAR(placements[1].frame.u.x, -0.01, 1e-6);
  EXPECT_THAT([&] { aligned("module_id,dy\n1,200\n"); }, failsWith("in the detector's unit"));
}

TEST_F(DetectorFiles, AlignmentPassesOverOnlyTheVolumesThatAreLeftOut) {
  const Detector detector = twoModules({9});
  const auto aligned = [&](const std::string& text) {
    return placementsOf(detector.modules, namedModulesOf(detector), folder_.write("alignment.csv", text), {0.1});
  };
  EXPECT_FLOAT_EQ(aligned("volume_id,module_id,dy\n8,7,1\n9,1,2\n").at(0).frame.centre.y, 0.2F);
  EXPECT_FLOAT_EQ(aligned("module_id,dy\n7,1\n").at(0).frame.centre.y, 0);
  EXPECT_THAT([&] { aligned("volume_id,module_id,dy\n90,1,2\n"); }, failsWith("the detector has no"));
}

TEST_F(DetectorFiles, AnEventThatLacksATableIsRefusedOrNamed) {
  for (const char* name : {"e1-hits.csv", "e1-truth.csv", "e1-particles.csv", "e2-hits.csv", "hits-3.csv"})
    folder_.write(name, "");
  Paths passedOver;
  EXPECT_EQ(listEvents({folder_.path()}, true, &passedOver).size(), 1);
  EXPECT_EQ(passedOver, (Paths{folder_.path() / "e2-hits.csv", folder_.path() / "hits-3.csv"}));

  const auto listing = [&](bool withTruth) { return [&, withTruth] { listEvents({folder_.path()}, withTruth); }; };
  const std::filesystem::path particles = folder_.write("e2-particles.csv", "");
  EXPECT_THAT(listing(true), failsWith("e2-particles.csv has no NAME-truth.csv"));
  std::filesystem::rename(particles, folder_.path() / "e2-truth.csv");
  EXPECT_THAT(listing(true), failsWith("e2-truth.csv has no NAME-particles.csv"));
  EXPECT_EQ(listEvents({folder_.path()}, false).size(), 2);
  folder_.write("e4-truth.csv", "");
  EXPECT_THAT(listing(false), failsWith("e4-truth.csv has no NAME-hits.csv"));
}

TEST_F(DetectorFiles, AFileMayBeListedOnlyOnce) {
  const std::filesystem::path file = folder_.write("a.raw", "");
  std::filesystem::create_symlink(file, folder_.path() / "latest");
  for (const char* again : {"a.raw", "a*.raw", "./a.raw", "latest"}) {
    const Paths entries{file, folder_.path() / again};
    EXPECT_THAT([&] { matchFiles(entries); }, failsWith("in the list of files twice")) << again;
    EXPECT_EQ(matchFilesWithRepeats(entries).size(), 2);
  }
}

TEST_F(DetectorFiles, PrimariesFollowTheWidthOfTheBeam) {
  folder_.write("e5-hits.csv", "x,y,z,module_id\n50,0,0,7\n100,0,0,1\n");
  folder_.write("e5-truth.csv", "hit_id,particle_id\n1,1\n2,99\n");
  folder_.write("e5-particles.csv",
                "particle_id,vx,vy,vz,px,py,pz,q\n1,0,0,1,1,0,0,1\n2,0.6,0,2,1,0,0,1\n3,-0.6,0,3,1,0,0,1\n"
                "4,0,0.6,4,1,0,0,1\n5,0,-20,5,1,0,0,1\n");
  const EventFiles files = listEvents({folder_.path()}, true).at(0);
  const auto truthIn = [&](const Detector& detector) {
    EventData event = readHits(files.hits, detector);
    readTruth(files, detector, event);
    return event;
  };
  EXPECT_EQ(truthIn(described("field.bz = 2")).collisions.size, 1);
  EXPECT_EQ(truthIn(described("field.bz = 2\nbeam = { width = 0.5, length = 50 }")).collisions.size, 4);
  EXPECT_EQ(truthIn(twoModules()).collisions.size, 4);
  EXPECT_THAT(truthIn(twoModules()).warning, testing::StartsWith("50% or more"));
}

TEST_F(DetectorFiles, APositionAndAModuleAreEnoughForAHit) {
  const EventData event = hitsOf("z,module_id,y,x\n-20,1,5,100\n0,7,0,50\n");
  ASSERT_EQ(event.hits.size, 2);
  EXPECT_EQ(event.hits.id[1], 2);
  EXPECT_EQ(event.hits.module[0], 1);
  EXPECT_FLOAT_EQ(event.hits.u[0], 0.5F);
  EXPECT_FLOAT_EQ(event.hits.v[0], -2);
}

TEST_F(DetectorFiles, HitsOfOtherVolumesAreSetAside) {
  const EventData event = hitsOf("hit_id,x,y,z,module_id\n11,100,0,0,1\n12,50,0,0,7\n", {8});
  ASSERT_EQ(event.hits.size, 1);
  ASSERT_EQ(event.ignored.size, 1);
  EXPECT_EQ(event.ignored.id[0], 11);
}

TEST_F(DetectorFiles, HitsThatAreNotOnTheirModulesAreRefused) {
  const std::pair<std::string, std::string> faults[] = {
      {"x,y,z,module_id\n10,0.5,1,1\n", "it seems to be in cm"},
      {"x,y,z,module_id\n100,0,0,7\n", "row 2: the hit is not on module 7 of layer 4 in volume 8"},
      {"x,y,z,module_id\n100,0,45,1\n", "the hit is not on module 1"},
      {"x,y,z,module_id\n100,0,0,2\n", "no such module 2"},
      {"x,y,module_id\n100,0,1\n", "no column 'z'"},
      {"x,y,z\n100,0,0\n", "no column 'module_id'"},
      {"x,y,z,module_id,u_error\n100,0,0,1,-1\n", "an error is negative"},
      {"hit_id,x,y,z,module_id\n3,100,0,0,1\n3,50,0,0,7\n", "two hits with hit_id 3"}};
  for (const auto& fault : faults) EXPECT_THAT([&] { hitsOf(fault.first); }, failsWith(fault.second));
}

TEST_F(DetectorFiles, TruthKeepsAllDigitsAndMayListOnlySomeHits) {
  folder_.write("e5-hits.csv", "hit_id,x,y,z,module_id\n1,50,0,0,7\n2,100,0,0,1\n3,100,1,0,1\n");
  folder_.write("e5-truth.csv", "hit_id,particle_id\n1,9007199254740993\n2,0\n");
  folder_.write("e5-particles.csv",
                "particle_id,vx,vy,vz,px,py,pz,q\n9007199254740992,0,0,1,1,0,0,1\n9007199254740993,0,0,1,3,4,0,-1\n");
  const EventFiles files = listEvents({folder_.path()}, true).at(0);
  EXPECT_EQ(files.id, 5);
  EventData event = readHits(files.hits, twoModules());
  readTruth(files, twoModules(), event);
  EXPECT_THAT(std::vector(event.origins.particle, event.origins.particle + 3), testing::ElementsAre(1, noRow, noRow));
  EXPECT_THAT(std::vector(event.origins.known, event.origins.known + 3), testing::ElementsAre(1, 1, 0));
  EXPECT_FLOAT_EQ(event.particles.pt[1], 5);

  folder_.write("e5-particles.csv", "particle_id,vx,vy,vz,px,py,pz,q\n");
  event = readHits(files.hits, twoModules());
  EXPECT_THAT([&] { readTruth(files, twoModules(), event); }, failsWith("lists none of the particles"));
}

}  // namespace
}  // namespace penstock::tracking
