#include "test/Plugins/Hdf5/StoredJob.h"

#include <nlohmann/json.hpp>

namespace penstock::test {
namespace {

// These tests flush thousands of times, which takes minutes on a disk. Set TMPDIR to run them on one.
[[maybe_unused]] const bool prefersMemory = [] {
  constexpr std::uintmax_t neededBytes = std::uintmax_t{2} << 30;
  std::error_code absent;
  const std::uintmax_t room = std::filesystem::space("/dev/shm", absent).available;
  return !absent && room >= neededBytes && setenv("TMPDIR", "/dev/shm", 0) == 0;
}();

std::string processSection() {
  return "[process]\nquiet = true\nplugins = ['" + (binDirectory() / "../lib/libRecordModules.so").string() + "']\n";
}

}  // namespace

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

Content contentOf(const std::filesystem::path& file) {
  const hdf5::Reader reader(file);
  Content content;
  for (std::size_t index = 0; index < reader.layout().datasets.size(); ++index) {
    const auto& [path, column] = reader.layout().datasets[index];
    if (path.starts_with("skipped_earlier") && reader.size(reader.layout().skippedEarlier) == 0) continue;
    const hdf5::DatasetReader& dataset = reader.dataset(index);
    content[path].resize(dataset.size() * column.rowBytes());
    dataset.read({0, dataset.size()}, content[path].data());
  }
  for (const auto& [filter, events] : reader.description().totals.rejected) content[filter] = std::to_string(events);
  return content;
}

std::vector<std::uint64_t> countsOf(const std::string& bytes) {
  std::vector<std::uint64_t> counts(bytes.size() / sizeof(std::uint64_t));
  bytes.copy(reinterpret_cast<char*>(counts.data()), bytes.size());
  return counts;
}

void changeFile(const std::filesystem::path& file, const std::function<void(hid_t)>& change) {
  const auto lock = hdf5::lockLibrary();
  change(hdf5::Handle(H5Fopen(file.c_str(), H5F_ACC_RDWR, H5P_DEFAULT)));
}

void changeValues(const std::filesystem::path& file, const std::string& dataset, hdf5::Rows rows, std::int64_t value) {
  changeFile(file, [&](hid_t open) {
    const hdf5::Handle stored(H5Dopen2(open, dataset.c_str(), H5P_DEFAULT));
    const hdf5::Handle place(H5Dget_space(stored));
    const hsize_t start[]{rows.first, 0};
    const hsize_t counts[]{rows.count, 1};
    hdf5::checked(H5Sselect_hyperslab(place, H5S_SELECT_SET, start, nullptr, counts, nullptr));
    const std::vector values(rows.count, value);
    const hdf5::Handle inMemory(H5Screate_simple(1, counts, nullptr));
    hdf5::checked(H5Dwrite(stored, H5T_NATIVE_INT64, inMemory, place, H5P_DEFAULT, values.data()));
  });
}

std::string differences(const Content& left, const Content& right) {
  std::string names = left.size() == right.size() ? "" : "(their number) ";
  for (const auto& [name, bytes] : left) {
    if (!right.contains(name) || right.at(name) != bytes) names += name + ' ';
  }
  return names;
}

StoredJob::StoredJob()
    : job(folder.write("job.toml", processSection() + R"(backend = "cpu"
events = 300
[source]
type = "RecordSource"
[modules.judge]
type = "Judge"
on_error = "skip"
[modules.marked]
type = "MarkRecords"
records = "source"
[outputs.file]
type = "Hdf5Output"
path = "out.h5"
keep = ["source", "marked"]
when = "judge"
)")) {}

ProgramRun StoredJob::run(const Words& flags, const Words& prefix) const {
  return runProgram(prefix + Words{binDirectory() / "penstock", "run", job} + flags);
}

void StoredJob::runWell(const Words& flags, const Words& prefix) const {
  const ProgramRun ran = run(flags, prefix);
  EXPECT_EQ(ran.status, 0) << ran.err;
  EXPECT_FALSE(std::filesystem::exists(workFolder));
}

Content StoredJob::unbrokenContent(const Words& flags) const {
  runWell(flags);
  Content content = contentOf(output);
  std::filesystem::remove(output);
  return content;
}

std::string StoredJob::readingJob(const std::filesystem::path& file, const std::string& more) const {
  return folder.write("read.toml", processSection() + "backend = 'cpu'\n[source]\ntype = 'Hdf5Source'\npath = '" +
                                       file.string() + "'\n" + more);
}

Words StoredJob::failingDisk(const std::string& setting, long value) {
  return {"env", "LD_PRELOAD=" + (binDirectory() / "../lib/libFailingDisk.so").string(),
          setting + "=" + std::to_string(value)};
}

std::uint64_t StoredJob::fromSummary(const std::string& key) const {
  return nlohmann::json::parse(readFile(summaryFlags.back()))
      .at(nlohmann::json::json_pointer("/" + key))
      .get<std::uint64_t>();
}

void expectRefusal(const ProgramRun& run, int status, const std::string& words) {
  EXPECT_EQ(run.status, status) << run.err;
  EXPECT_THAT(run.err, testing::HasSubstr(words));
}

}  // namespace penstock::test
