#include "test/Plugins/Poseidon/Vectors.h"

#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>

namespace penstock::poseidon::test {

const Json& vectorAt(std::string_view pointer) {
  static const Json vectors = nlohmann::json::parse(readFile(sharedDirectory() / "poseidon/vectors.json"));
  return vectors.at(Json::json_pointer(std::string(pointer)));
}

const Json& casesAt(std::string_view pointer) {
  const Json& cases = vectorAt(pointer);
  EXPECT_FALSE(cases.empty()) << pointer;
  return cases;
}

std::uint64_t countIn(const Json& object, std::string_view key) { return object.at(key).get<std::uint64_t>(); }
std::string textIn(const Json& object, std::string_view key) { return object.at(key).get<std::string>(); }
Node nodeIn(const Json& object, std::string_view key) { return parseNode(textIn(object, key)); }

std::vector<Node> nodesIn(const Json& list) {
  std::vector<Node> nodes;
  for (const Json& item : list) nodes.push_back(parseNode(item.get<std::string>()));
  return nodes;
}

Shape shapeIn(const Json& sector, std::uint64_t layers) {
  return {static_cast<unsigned>(layers), countIn(sector, "n"), static_cast<unsigned>(countIn(sector, "sub")),
          static_cast<unsigned>(countIn(sector, "top"))};
}

TreeProof treeProofIn(const Json& proof) {
  TreeProof read{nodeIn(proof, "leaf"), {}};
  for (const Json& step : proof.at("steps")) {
    read.steps.push_back({countIn(step, "position"), nodesIn(step.at("siblings"))});
  }
  return read;
}

std::vector<Node> nodesFromHex(std::string_view digits) {
  std::vector<Node> nodes(digits.size() / 2 / sizeof(Node));
  boost::algorithm::unhex(digits.begin(), digits.end(), reinterpret_cast<char*>(nodes.data()));
  return nodes;
}

std::string_view bytesOf(std::span<const Node> nodes) {
  return {reinterpret_cast<const char*>(nodes.data()), nodes.size_bytes()};
}

std::string sha256Of(const std::filesystem::path& file) { return runProgram({"sha256sum", file}).out.substr(0, 64); }

std::string sha256Of(std::span<const Node> nodes) { return sha256Of(TempDirectory().write("nodes", bytesOf(nodes))); }

}  // namespace penstock::poseidon::test
