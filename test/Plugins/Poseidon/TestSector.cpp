#include "test/Plugins/Poseidon/TestSector.h"

#include <cstring>
#include <fstream>

namespace penstock::poseidon::test {

Words operator+(Words left, const Words& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

TestSector::TestSector(const Shape& shape, const Words& generateFlags)
    : paths{shape, folder.path() / "cache", folder.path() / "data", folder.path() / "replica"} {
  const Words generate{"poseidon", "generate", "--cache", paths.cache};
  EXPECT_THAT(runPenstock(generate + dataFlags() + shapeFlags() + generateFlags), Succeeds());
}

Words TestSector::shapeFlags() const {
  return {"--sector-size", std::to_string(paths.shape.columns() * sizeof(Node)), "--layers",
          std::to_string(paths.shape.layers)};
}

Words TestSector::command(const Words& words) const {
  return words + shapeFlags() + Words{"--cache", paths.cache, "--replica", paths.replica};
}

ProgramRun TestSector::seal(const Words& flags) const {
  return runPenstock(command({"precommit2"}) + dataFlags() + flags);
}

std::map<std::string, std::string> TestSector::files() const {
  std::map<std::string, std::string> found;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
    if (entry.path() == paths.cache) continue;
    found[entry.path().lexically_relative(folder.path())] = entry.is_regular_file() ? readFile(entry.path()) : "";
  }
  return found;
}

Words queueOf(const std::vector<SectorPaths>& sectors) {
  Words words{"run", sourceDirectory() / "jobs/poseidon-queue.toml", "--set",
              "source.sector_size=" + std::to_string(sectors.front().shape.columns() * sizeof(Node))};
  for (const auto& [key, member] : {std::pair("caches", &SectorPaths::cache), std::pair("data", &SectorPaths::data),
                                    std::pair("replicas", &SectorPaths::replica)}) {
    std::string list;
    for (const SectorPaths& sector : sectors) list += "'" + (sector.*member).string() + "',";
    words = words + Words{"--set", std::string("source.") + key + "=[" + list + "]"};
  }
  return words;
}

std::vector<Node> readNodes(const std::filesystem::path& file) {
  const std::string bytes = readFile(file);
  std::vector<Node> nodes(bytes.size() / sizeof(Node));
  std::memcpy(nodes.data(), bytes.data(), nodes.size() * sizeof(Node));
  return nodes;
}

Node replaceNode(const std::filesystem::path& file, std::uint64_t index, const Node& node) {
  const Node old = readNodes(file).at(index);
  std::fstream(file, std::ios::in | std::ios::out | std::ios::binary)
      .seekp(static_cast<std::streamoff>(index * sizeof node))
      .write(reinterpret_cast<const char*>(&node), sizeof node);
  return old;
}

std::string commitmentLines(const Commitments& commitments) {
  return "\ncomm_c " + toText(commitments.commC) + "\ncomm_r_last " + toText(commitments.commRLast) + "\ncomm_r " +
         toText(commitments.commR()) + "\n";
}

void OnEachBackend::SetUp() {
  if (GetParam() == "cuda") {
    SKIP_WITHOUT_GPU();
  }
}

}  // namespace penstock::poseidon::test
