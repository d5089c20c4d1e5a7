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
  bool dataIsKnown = true;  // if not, a check leaves the encoding out, and only a sector of zeros is sealed
  bool mustBePadded = false;
  bool isInPlace = false;  // the data's file is the replica's
  bool isEncoded = false;  // and an earlier run has left the replica in it

  bool hasData() const { return generator || !paths.data.empty(); }

  // Throws Error if a file is missing or has the wrong length, or if the cache has more layers.
  void checkFiles() const;
  // Fills `nodes` with equally many nodes of each layer, one layer after another.
  Reading readLayers(std::uint64_t firstColumn, std::span<Node> nodes) const;
  // The last layer.
  Reading readKey(std::uint64_t first, std::span<Node> nodes) const { return read(paths.shape.layers, first, nodes); }
  Reading readData(std::uint64_t first, std::span<Node> nodes) const;
  // Of the data from node `first` on. Throws Error unless it can be padded data, which is what tells it from a replica.
  void requirePadded(std::uint64_t first, std::span<const Node> data, std::span<const Node> key) const;
  // Of a whole subtree's data. Throws Error if the cache has a tree_d that begins otherwise there, or if just one of
  // the two is all zeros. Comparing all of it would read the data twice.
  void requireDataOfTreeD(std::uint64_t first, std::span<const Node> data) const;
  // Whether the cache has a tree_d, and it is that of zeros.
  bool hasTreeOfZeros() const;

 private:
  bool hasTreeD() const;
  NodeReader open(unsigned stream) const;
  Reading read(unsigned stream, std::uint64_t first, std::span<Node> nodes) const;
};

}  // namespace penstock::poseidon
