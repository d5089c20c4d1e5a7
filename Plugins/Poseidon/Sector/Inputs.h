#pragma once

#include "Plugins/Poseidon/Sector/Generator.h"
#include "Plugins/Poseidon/Sector/NodeFile.h"
#include "Plugins/Poseidon/Sector/Paths.h"

namespace penstock::poseidon {

// A sector's layers and data, from its files or from a generator. It holds no file open, so a queue can be long.
struct SectorInputs {
  SectorPaths paths;
  std::optional<Generator> generator{};
  Reading reading = Reading::Cached;
  bool dataIsKnown = true;  // if not, a check leaves the encoding out

  bool hasData() const { return generator || !paths.data.empty(); }

  // Throws Error if a file is missing or has the wrong length.
  void checkFiles() const;
  // Fills `nodes` with equally many nodes of each layer, one layer after another.
  Reading readLayers(std::uint64_t firstColumn, std::span<Node> nodes) const;
  // The last layer.
  Reading readKey(std::uint64_t first, std::span<Node> nodes) const { return read(paths.shape.layers, first, nodes); }
  Reading readData(std::uint64_t first, std::span<Node> nodes) const;

 private:
  Reading read(unsigned stream, std::uint64_t first, std::span<Node> nodes) const;
};

}  // namespace penstock::poseidon
