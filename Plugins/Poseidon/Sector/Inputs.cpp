#include "Plugins/Poseidon/Sector/Inputs.h"

#include <algorithm>

namespace penstock::poseidon {

void SectorInputs::checkFiles() const {
  if (generator) return;
  for (const std::filesystem::path& path : paths.inputs())
    [[maybe_unused]] const NodeReader file(path, paths.shape.columns());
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
  const NodeReader file(stream == Generator::dataStream ? paths.data : paths.layer(stream), paths.shape.columns());
  return file.read(first, nodes, reading);
}

}  // namespace penstock::poseidon
