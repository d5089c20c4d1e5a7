#include "Plugins/Poseidon/Sector/Inputs.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Error.h"
#include "Plugins/Poseidon/Hash/Arity.h"

namespace penstock::poseidon {
namespace {

// Of the subtree with these leaves. Equal hashes have equal leaves under them, so it is enough that each of its rows
// begins with two of a kind.
bool holdsZeros(const NodeReader& treeD, const Shape& shape, std::uint64_t first, std::uint64_t leaves) {
  if (treeD.at(first) != Node{}) return false;
  for (std::uint64_t row = 0, start = 0; leaves >> row > 1; start += shape.columns() >> row++) {
    std::array<Node, 2> pair{};
    treeD.read(start + (first >> row), pair);
    if (pair[0] != pair[1]) return false;
  }
  return true;
}

}  // namespace

void SectorInputs::checkFiles() const {
  if (generator) return;
  if (std::error_code unknown; !paths.hasAnyLayer() && std::filesystem::exists(paths.pAux(), unknown)) {
    throw Error(
        fmt::format("'{}' has a p_aux but no layers, so nothing shows that it is the seal of this data. Leave "
                    "the sector out, or check its replica with `penstock poseidon check --replica-only`",
                    paths.cache.string()));
  }
  const unsigned layers = paths.shape.layers;
  for (unsigned layer = 1; layer <= layers; ++layer) open(layer);
  for (unsigned layer = arities.back(); layer > layers; --layer) {
    if (std::error_code unknown; !std::filesystem::exists(paths.layer(layer), unknown)) continue;
    throw Error(fmt::format("there is a '{}', but the sector is to have {} layers; check --sector-size and --layers",
                            paths.layer(layer).string(), layers));
  }
  if (hasData()) open(Generator::dataStream);
}

Reading SectorInputs::readLayers(std::uint64_t firstColumn, std::span<Node> nodes) const {
  const std::size_t columns = nodes.size() / paths.shape.layers;
  Reading all = reading;
  for (unsigned layer = 0; layer < paths.shape.layers; ++layer) {
    if (read(layer + 1, firstColumn, nodes.subspan(layer * columns, columns)) != reading) all = Reading::Cached;
  }
  return all;
}

Reading SectorInputs::readData(std::uint64_t first, std::span<Node> nodes) const {
  if (hasData()) return read(Generator::dataStream, first, nodes);
  std::ranges::fill(nodes, Node{});
  return reading;
}

Reading SectorInputs::read(unsigned stream, std::uint64_t first, std::span<Node> nodes) const {
  if (generator) {
    generator->fill(stream, first, nodes);
    return reading;
  }
  return open(stream).read(first, nodes, reading);
}

// In place, whatever followed the data would be lost.
NodeReader SectorInputs::open(unsigned stream) const {
  if (stream != Generator::dataStream) return {paths.layer(stream), paths.shape.columns()};
  return isInPlace ? NodeReader(paths.data, paths.shape.columns()) : NodeReader::ofData(paths.data, paths.shape);
}

// Padding clears each node's top two bits. The replica of zeros has them clear too, but it is the key itself.
void SectorInputs::requirePadded(std::uint64_t first, std::span<const Node> data, std::span<const Node> key) const {
  for (std::size_t index = 0; index < data.size(); ++index) {
    const bool hasTopBits = data[index].back() >> 62 != 0;
    const bool isKey = data[index].front() == key[index].front() && data[index] == key[index] && key[index] != Node{};
    if (!hasTopBits && !isKey) continue;
    const char* cause = "it equals that of the last layer, so the file is a replica already. Give the sector's data";
    if (hasTopBits) cause = "its top two bits are not clear. Is the file a replica, or has it not been padded (Fr32)?";
    if (isEncoded) cause = "the replica is damaged, or is not of the last layer that the cache has now";
    throw Error(fmt::format("node {} of '{}' is not padded data: {}", first + index, paths.data.string(), cause));
  }
}

void SectorInputs::requireDataOfTreeD(std::uint64_t first, std::span<const Node> data) const {
  constexpr std::size_t pageNodes = 128;
  if (!hasTreeD()) return;
  const NodeReader tree(paths.treeD(), paths.shape.treeDNodes());
  std::vector<Node> leaves(std::min(pageNodes, data.size()));
  tree.read(first, leaves);
  const bool isZeros = std::ranges::all_of(data, [](const Node& node) { return node == Node{}; });
  if (std::ranges::equal(leaves, data.first(leaves.size())) &&
      isZeros == holdsZeros(tree, paths.shape, first, data.size()))
    return;
  throw Error(fmt::format("among nodes {} to {}, the data{} is not that of '{}': {}", first, first + data.size() - 1,
                          hasData() ? fmt::format(" in '{}'", paths.data.string()) : ", which is to be zeros,",
                          paths.treeD().string(),
                          isEncoded ? "the replica is damaged, or was sealed from other data"
                                    : "give the data from which this cache was made"));
}

bool SectorInputs::hasTreeOfZeros() const {
  return hasTreeD() && holdsZeros({paths.treeD(), paths.shape.treeDNodes()}, paths.shape, 0, paths.shape.columns());
}

bool SectorInputs::hasTreeD() const {
  std::error_code unknown;
  return !generator && std::filesystem::exists(paths.treeD(), unknown);
}

}  // namespace penstock::poseidon
