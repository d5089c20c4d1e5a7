#pragma once

#include <map>

#include "Plugins/Poseidon/Sector/Commitments.h"
#include "test/Support/Environment.h"

namespace penstock::poseidon::test {

using namespace penstock::test;
using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right);

inline constexpr Shape eightTrees{2, 64, 8, 0};

// A generated sector in a folder of its own, and the program's commands for it.
class TestSector {
 public:
  explicit TestSector(const Shape& shape, const Words& generateFlags = {});

  Words shapeFlags() const;
  // With the shape, the cache and the replica.
  Words command(const Words& words) const;
  Words dataFlags() const { return {"--data", paths.data}; }
  ProgramRun seal(const Words& flags = {}) const;
  ProgramRun run(const Words& words) const { return runPenstock(command(words)); }

  // Every file and folder under the folder but the cache itself, hidden ones too, by its path from there.
  std::map<std::string, std::string> files() const;

  TempDirectory folder;
  SectorPaths paths;
};

// The command that seals them as a queue.
Words queueOf(const std::vector<SectorPaths>& sectors);

// The setting that loads test/Modules/FailingDisk.cpp into a program.
inline std::string withFailingDisk() { return "LD_PRELOAD=" + (binDirectory() / "../lib/libFailingDisk.so").string(); }

std::vector<Node> readNodes(const std::filesystem::path& file);
// Returns the node that was there.
Node replaceNode(const std::filesystem::path& file, std::uint64_t index, const Node& node);
// As `precommit2` and `check` end their output.
std::string commitmentLines(const Commitments& commitments);

// Runs with "cpu", and with "cuda" if there is a GPU.
class OnEachBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  static Words backendFlags() { return {"--backend", GetParam()}; }
};

#define INSTANTIATE_FOR_EACH_BACKEND(Suite)                             \
  INSTANTIATE_TEST_SUITE_P(Each, Suite, testing::Values("cpu", "cuda"), \
                           [](const auto& instance) { return instance.param; })

MATCHER_P2(FailsWith, status, text, "") {
  *result_listener << "status " << arg.status << ": " << arg.err;
  return arg.status == status && arg.err.find(text) != std::string::npos;
}

MATCHER(Succeeds, "") {
  *result_listener << "status " << arg.status << ": " << arg.err;
  return arg.status == 0;
}

}  // namespace penstock::poseidon::test
