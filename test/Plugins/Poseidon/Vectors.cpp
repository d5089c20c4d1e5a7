#include "test/Plugins/Poseidon/Vectors.h"

#include <boost/algorithm/hex.hpp>
#include <boost/json/parse.hpp>

namespace penstock::poseidon::test {

const Json& vectorAt(std::string_view pointer) {
  static const Json vectors = boost::json::parse(readFile(sharedDirectory() / "poseidon/vectors.json"));
  return vectors.at_pointer(pointer);
}

const boost::json::array& casesAt(std::string_view pointer) {
  const boost::json::array& cases = vectorAt(pointer).as_array();
  EXPECT_FALSE(cases.empty()) << pointer;
  return cases;
}

std::uint64_t countIn(const Json& object, std::string_view key) { return object.at(key).to_number<std::uint64_t>(); }
std::string textIn(const Json& object, std::string_view key) { return object.at(key).as_string().c_str(); }
Node nodeIn(const Json& object, std::string_view key) { return parseNode(textIn(object, key)); }

std::vector<Node> nodesIn(const Json& list) {
  std::vector<Node> nodes;
  for (const Json& item : list.as_array()) nodes.push_back(parseNode(item.as_string()));
  return nodes;
}

Shape shapeIn(const Json& sector, std::uint64_t layers) {
  return {static_cast<unsigned>(layers), countIn(sector, "n"), static_cast<unsigned>(countIn(sector, "sub")),
          static_cast<unsigned>(countIn(sector, "top"))};
}

TreeProof treeProofIn(const Json& proof) {
  TreeProof read{nodeIn(proof, "leaf"), {}};
  for (const Json& step : proof.at("steps").as_array()) {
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
