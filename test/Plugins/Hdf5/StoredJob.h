#pragma once

#include <functional>
#include <map>

#include "Plugins/Hdf5/File/Reader.h"
#include "test/Support/Environment.h"

namespace penstock::test {

using Words = std::vector<std::string>;
Words operator+(Words left, const Words& right);

// Each dataset's bytes, and each filter's count.
using Content = std::map<std::string, std::string>;
Content contentOf(const std::filesystem::path& file);
// Empty if they are equal; otherwise the datasets that are not.
std::string differences(const Content& left, const Content& right);
// The values of a dataset of uint64.
std::vector<std::uint64_t> countsOf(const std::string& bytes);

// Both go through HDF5, as h5py would, so the checksums stay right.
void changeFile(const std::filesystem::path& file, const std::function<void(hid_t)>& change);
void changeValues(const std::filesystem::path& file, const std::string& dataset, hdf5::Rows rows, std::int64_t value);

// A folder with job.toml: 300 events of records, of which a filter rejects some and fails others, stored in out.h5.
class StoredJob : public testing::Test {
 protected:
  StoredJob();

  // `prefix` is a program that starts ours, such as env or timeout.
  ProgramRun run(const Words& flags = {}, const Words& prefix = {}) const;
  // Both fail the test unless the job succeeds. The second leaves no file.
  void runWell(const Words& flags = {}, const Words& prefix = {}) const;
  Content unbrokenContent(const Words& flags = {}) const;

  // A job that reads `file`, with further sections.
  std::string readingJob(const std::filesystem::path& file, const std::string& more) const;
  // As a prefix: a setting of test/Modules/FailingDisk.cpp.
  static Words failingDisk(const std::string& setting, long value);
  // A number of the last summary that `summaryFlags` asked for.
  std::uint64_t fromSummary(const std::string& key) const;

  TempDirectory folder;
  std::filesystem::path job;
  std::filesystem::path output = folder.path() / "out.h5";
  std::filesystem::path workFolder = folder.path() / "out.h5.partial";
  Words summaryFlags{"--summary", folder.path() / "summary.json"};
};

// The run ended with that status, and said this.
void expectRefusal(const ProgramRun& run, int status, const std::string& words);

}  // namespace penstock::test
