#pragma once

// The published and the computed test values, in the reference data.

#include <nlohmann/json.hpp>

#include "Plugins/Poseidon/Sector/Proof.h"
#include "test/Support/Environment.h"

namespace penstock::poseidon::test {

using namespace penstock::test;
using Json = nlohmann::json;

// By a JSON pointer, such as "/computed/hashes/cases".
const Json& vectorAt(std::string_view pointer);
const Json& casesAt(std::string_view pointer);

std::uint64_t countIn(const Json& object, std::string_view key);
std::string textIn(const Json& object, std::string_view key);
Node nodeIn(const Json& object, std::string_view key);
std::vector<Node> nodesIn(const Json& list);
Shape shapeIn(const Json& sector, std::uint64_t layers);
TreeProof treeProofIn(const Json& proof);

// Of bytes in the order of a file.
std::vector<Node> nodesFromHex(std::string_view digits);
std::string_view bytesOf(std::span<const Node> nodes);
std::string sha256Of(const std::filesystem::path& file);
std::string sha256Of(std::span<const Node> nodes);

}  // namespace penstock::poseidon::test
