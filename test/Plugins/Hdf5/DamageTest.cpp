// A damaged file is an error, and never a crash or another value.

#include <random>

#include "Framework/Error.h"
#include "Framework/Job.h"
#include "Plugins/Hdf5/File/Fletcher32.h"
#include "test/Plugins/Hdf5/StoredJob.h"

namespace penstock::test {
namespace {

namespace fs = std::filesystem;

class Hdf5Damage : public StoredJob {
 protected:
  ProgramRun read() const {
    return runPenstock({"run", readingJob(output, "[outputs.sum]\ntype = 'Checksum'\nkeep = 'source'"), "--streams=1"});
  }

  struct Place {
    haddr_t address = 0;
    hsize_t bytes = 0;
  };
  Place firstChunkOf(const std::string& path) const {
    Place place;
    changeFile(output, [&](hid_t file) {
      const hdf5::Handle dataset(H5Dopen2(file, path.c_str(), H5P_DEFAULT));
      const hsize_t start[]{0, 0};
      unsigned skippedFilters = 0;
      hdf5::checked(H5Dget_chunk_info_by_coord(dataset, start, &skippedFilters, &place.address, &place.bytes));
    });
    return place;
  }

  // All that a reader learns from the file, or nothing if it is refused.
  std::optional<Content> meaningOf(std::string_view bytes) const {
    const fs::path path = folder.write("tried.h5", bytes);
    try {
      Content content = contentOf(path);
      const hdf5::Reader file(path);
      content["texts"] = file.description().job + file.description().provenance.identity + file.layout().describe();
      return content;
    } catch (const Error&) {
      return std::nullopt;
    }
  }
};

TEST(Fletcher32, IsHdf5s) {
  const auto lock = hdf5::lockLibrary();
  const TempDirectory folder;
  const hdf5::Handle file(H5Fcreate((folder.path() / "sums.h5").c_str(), H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
  std::mt19937 random(3);
  for (int trial = 0; trial < 120; ++trial) {
    const hsize_t size = 1 + (trial < 60 ? trial : random() % 40'000);
    std::string bytes(size, trial % 4 == 0 ? '\xFF' : '\0');
    if (trial % 4 > 1) std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
    const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    hdf5::checked(H5Pset_chunk(creation, 1, &size));
    hdf5::checked(H5Pset_fletcher32(creation));
    const hdf5::Handle space(H5Screate_simple(1, &size, nullptr));
    const hdf5::Handle dataset(H5Dcreate_anon(file, H5T_NATIVE_UINT8, space, creation, H5P_DEFAULT));
    hdf5::checked(H5Dwrite(dataset, H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()));
    hdf5::checked(H5Dflush(dataset));
    std::string stored(size + hdf5::checksumBytes, '\0');
    const hsize_t start = 0;
    std::uint32_t skippedFilters = 0;
    hdf5::checked(H5Dread_chunk(dataset, H5P_DEFAULT, &start, &skippedFilters, stored.data()));
    std::uint32_t expected = 0;
    stored.copy(reinterpret_cast<char*>(&expected), sizeof expected, size);
    EXPECT_EQ(hdf5::fletcher32(bytes), expected) << size;
  }
}

TEST_F(Hdf5Damage, AFlippedBitOrAWipedChunkFailsTheJob) {
  for (const std::string level : {"0", "1"}) {
    runWell({"--overwrite", "--set", "outputs.file.compression=" + level});
    const auto [address, bytes] = firstChunkOf("products/source.records/energy");
    std::string flipped = readFile(output);
    const std::string wiped = std::string(flipped).replace(address, bytes, bytes, '\0');
    flipped[address + bytes / 2] ^= 0x10;
    for (const std::string& damaged : {flipped, wiped}) {
      folder.write("out.h5", damaged);
      expectRefusal(read(), 1, "out.h5': /products/source.records/energy is damaged in rows 0 to ");
      expectRefusal(runPenstock({"merge", "-o", folder.path() / "all.h5", output}), 1, "energy is damaged");
      EXPECT_FALSE(fs::exists(folder.path() / "all.h5"));
    }
  }
}

TEST_F(Hdf5Damage, AChangeToAnyByteIsRefusedOrMeansNothing) {
  runWell({"--events", "15"});
  const std::string whole = readFile(output);
  const Content expected = meaningOf(whole).value();
  // Most zeros only fill blocks, except in the headings of the texts' heap.
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < whole.size(); ++place) {
    if (whole[place] != '\0') places.push_back(place);
  }
  std::mt19937 random(8);
  std::ranges::shuffle(places, random);
  places.resize(300);
  for (std::size_t heap = whole.find("GCOL"); heap != std::string::npos; heap = whole.find("GCOL", heap + 1)) {
    for (std::size_t place = heap; place < heap + 72; ++place) places.push_back(place);
  }
  std::size_t refused = 0;
  for (const std::size_t place : places) {
    std::string damaged = whole;
    damaged[place] = static_cast<char>(damaged[place] ^ (1 + random() % 255));
    const std::optional<Content> found = meaningOf(damaged);
    refused += found ? 0 : 1;
    EXPECT_EQ(differences(found.value_or(expected), expected), "") << place;
  }
  EXPECT_GT(refused, 250U);
}

TEST_F(Hdf5Damage, WrongOffsetsFailTheirEvent) {
  runWell();
  changeValues(output, "products/source.records/offsets", {6, 1}, std::int64_t{1} << 62);
  expectRefusal(read(), 1, "at row 5");
}

TEST_F(Hdf5Damage, AnIndexOutsideItsEventFailsIt) {
  runWell();
  // Event 1 has the file's first five rows.
  changeValues(output, "products/source.records/previous", {0, 1}, 4);
  EXPECT_EQ(read().status, 0);
  for (const int index : {5, -2, INT32_MAX, INT32_MIN}) {
    changeValues(output, "products/source.records/previous", {0, 1}, index);
    expectRefusal(read(), 1, "previous has " + std::to_string(index) + ", which is no row of this event's Records");
  }
}

TEST_F(Hdf5Damage, AnInputThatIsCutOrReplacedFailsTheJobBeforeItsOutputAppears) {
  runWell({"--set", "source.rows=4"});
  const std::string other = readFile(output);
  runWell({"--overwrite", "--set", "source.rows=1000"});
  const std::string whole = readFile(output);
  const std::string reading =
      readingJob(output, "[outputs]\nfile = {type = 'Hdf5Output', path = 'copy.h5', keep = 'source'}");
  for (const std::string& changed : {whole.substr(0, whole.size() / 2), other}) {
    folder.write("out.h5", whole);
    Job running(JobFile::read(reading), {.batches = {"source.records"}});
    running.start();
    running.next();
    folder.write("out.h5", changed);
    const auto runToTheEnd = [&] {
      while (running.next()) {
      }
      running.wait();
    };
    EXPECT_THAT(runToTheEnd, testing::ThrowsMessage<Error>(testing::HasSubstr("out.h5'")));
    EXPECT_FALSE(fs::exists(folder.path() / "copy.h5"));
    fs::remove_all(folder.path() / "copy.h5.partial");
  }
}

}  // namespace
}  // namespace penstock::test
