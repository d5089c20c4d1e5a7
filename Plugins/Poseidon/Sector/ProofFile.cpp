#include "Plugins/Poseidon/Sector/ProofFile.h"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "Framework/Error.h"

namespace penstock::poseidon {
namespace {

// Only for writing: it keeps keys in order, and would take quadratic time to read very many.
using OrderedJson = nlohmann::ordered_json;

constexpr std::uint64_t proofFormat = 1;
constexpr std::size_t largestProofBytes = 1 << 20;

OrderedJson nodesToJson(std::span<const Node> nodes) {
  OrderedJson list = OrderedJson::array();
  for (const Node& node : nodes) list.emplace_back(toText(node));
  return list;
}

OrderedJson treeProofToJson(const TreeProof& proof) {
  OrderedJson steps = OrderedJson::array();
  for (const ProofStep& step : proof.steps) {
    steps.push_back({{"position", step.position}, {"siblings", nodesToJson(step.siblings)}});
  }
  return {{"leaf", toText(proof.leaf)}, {"steps", std::move(steps)}};
}

// A value of the file, and the way to it, for messages.
struct JsonPlace {
  const nlohmann::json& value;
  std::string path;

  [[noreturn]] void refuse(std::string_view fault) const {
    throw Error(fmt::format("{} {}", path.empty() ? "it" : path, fault));
  }
  bool has(std::string_view key) const { return value.contains(key); }
  JsonPlace operator[](std::string_view key) const {
    if (!has(key)) refuse(fmt::format("has no '{}'", key));
    return {value.at(key), fmt::format("{}.{}", path, key)};
  }
  std::vector<JsonPlace> list() const {
    if (!value.is_array()) refuse("is not a list");
    std::vector<JsonPlace> items;
    for (const nlohmann::json& item : value) items.push_back({item, fmt::format("{}[{}]", path, items.size())});
    return items;
  }
  std::uint64_t count() const {
    if (!value.is_number_unsigned()) refuse("is not a whole number of 0 or more");
    return value.get<std::uint64_t>();
  }
  Node node() const {
    if (!value.is_string()) refuse("is not a 0x integer in quotes");
    try {
      return parseNode(value.get<std::string>());
    } catch (const Error& error) {
      refuse(fmt::format("is wrong: {}", error.what()));
    }
  }
  std::vector<Node> nodes() const {
    std::vector<Node> all;
    for (const JsonPlace& item : list()) all.push_back(item.node());
    return all;
  }
  TreeProof treeProof() const {
    TreeProof proof{(*this)["leaf"].node(), {}};
    for (const JsonPlace& step : (*this)["steps"].list()) {
      proof.steps.push_back({step["position"].count(), step["siblings"].nodes()});
    }
    return proof;
  }
};

SectorProof parseProof(std::string_view text) {
  if (text.size() > largestProofBytes) throw Error("it is larger than 1 MiB");
  const auto parsed = nlohmann::json::parse(text, nullptr, false);
  if (parsed.is_discarded()) throw Error("it is not JSON, or is cut short");
  const JsonPlace root{parsed, ""};
  if (const std::uint64_t format = root["format"].count(); format != proofFormat) {
    throw Error(fmt::format("it has format {}, and this version of Penstock reads format {}", format, proofFormat));
  }
  SectorProof proof{root["index"].count(),
                    {root["comm_c"].node(), root["comm_r_last"].node()},
                    root["tree_r_last"].treeProof(),
                    {},
                    {}};
  if (root.has("tree_c")) proof.treeC = root["tree_c"].treeProof();
  if (root.has("column")) proof.column = root["column"].nodes();
  return proof;
}

}  // namespace

std::string proofToJson(const SectorProof& proof) {
  OrderedJson root{{"format", proofFormat},
                   {"index", proof.index},
                   {"comm_c", toText(proof.commitments.commC)},
                   {"comm_r_last", toText(proof.commitments.commRLast)},
                   {"tree_r_last", treeProofToJson(proof.treeRLast)}};
  if (!proof.column.empty()) {
    root["tree_c"] = treeProofToJson(proof.treeC);
    root["column"] = nodesToJson(proof.column);
  }
  return root.dump() + '\n';
}

SectorProof readProofFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(largestProofBytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) throwFileError("read", path);
  text.resize(static_cast<std::size_t>(file.gcount()));
  try {
    return parseProof(text);
  } catch (const Error& error) {
    throw Error(fmt::format("'{}' is not a proof: {}", path.string(), error.what()));
  }
}

}  // namespace penstock::poseidon
