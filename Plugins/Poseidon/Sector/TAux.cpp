#include "Plugins/Poseidon/Sector/TAux.h"

namespace penstock::poseidon {

// It is a TemporaryAux in bincode: integers of 8 bytes, and a length before each list or text.
std::string tAuxOf(const SectorPaths& paths) {
  std::string bytes;
  const auto addInteger = [&](std::uint64_t value) { bytes.append(reinterpret_cast<char*>(&value), sizeof value); };
  const auto addStore = [&](const std::string& name, std::uint64_t nodes, unsigned rowsToDiscard) {
    for (const std::string& text : {paths.cache.string(), name}) {
      addInteger(text.size());
      bytes += text;
    }
    bytes += '\1';  // the size is optional, and given
    addInteger(nodes);
    addInteger(rowsToDiscard);
  };
  const Shape& shape = paths.shape;
  addInteger(shape.layers);
  for (unsigned layer = 1; layer <= shape.layers; ++layer)
    addStore("layer-" + std::to_string(layer), shape.columns(), 0);
  addStore("tree-d", shape.treeDNodes(), 0);
  const std::uint64_t baseTreeNodes = shape.fileNodes(Tree::C);
  addStore("tree-r-last", baseTreeNodes, shape.firstStoredRow(Tree::RLast) - 1);
  addStore("tree-c", baseTreeNodes, 0);
  return bytes;
}

}  // namespace penstock::poseidon
