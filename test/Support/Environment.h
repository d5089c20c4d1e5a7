#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "Framework/Testing.h"

namespace penstock::test {

// The checkout; PENSTOCK_SOURCE_DIR overrides it, for tests that were built elsewhere.
std::filesystem::path sourceDirectory();
// Reference data that the project does not hold: ../shared, or PENSTOCK_SHARED_DIR.
std::filesystem::path sharedDirectory();
bool haveShared(const std::filesystem::path& part);

// A fresh folder, removed with the object.
class TempDirectory {
 public:
  explicit TempDirectory(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TempDirectory(const TempDirectory&) = delete;
  TempDirectory& operator=(const TempDirectory&) = delete;
  ~TempDirectory();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

std::string readFile(const std::filesystem::path& path);

// Each is KEY=VALUE, as after --set.
void applySettings(JobFile& job, const std::vector<std::string>& settings);

struct ProgramRun {
  int status;  // 128 plus the signal, if one ended it
  std::string out;
  std::string err;
};

// Runs a program, found by its path or on the PATH, with no shell.
ProgramRun runProgram(const std::vector<std::string>& command);
// The folder of the built programs.
std::filesystem::path binDirectory();
ProgramRun runPenstock(std::vector<std::string> arguments);

// Whether mpirun and the Mpi plugin are there.
bool haveMpi();
// The command that runs ranks of `command` on this machine alone.
std::vector<std::string> underMpirun(unsigned ranks, const std::vector<std::string>& command);

}  // namespace penstock::test

#define SKIP_WITHOUT_GPU() \
  if (!::penstock::test::haveGpu()) GTEST_SKIP() << "needs a GPU"

// With PENSTOCK_SHARED_DIR set, it fails instead.
#define SKIP_WITHOUT_SHARED(folder) \
  if (!::penstock::test::haveShared(folder)) GTEST_SKIP() << "needs " << ::penstock::test::sharedDirectory() / (folder)
