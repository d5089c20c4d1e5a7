#pragma once

#include "Framework/File.h"
#include "Plugins/Poseidon/Field/Node.h"
#include "Plugins/Poseidon/Sector/Shape.h"

namespace penstock::poseidon {

enum class Reading : std::uint8_t { Cached, Direct };

// A file of exactly `nodes` nodes. Every fault is an Error that names the file and, where there is one, the node.
class NodeReader {
 public:
  NodeReader(const std::filesystem::path& path, std::uint64_t nodes);
  // A sector's data, after which may come the trailer of Lotus's unsealed file or the upper rows of tree_d.
  static NodeReader ofData(const std::filesystem::path& path, const Shape& shape);

  // Throws unless they are all canonical. Returns how they were read: direct I/O needs whole pages, and a file system
  // that has it.
  Reading read(std::uint64_t first, std::span<Node> nodes, Reading wanted = Reading::Cached) const;
  Node at(std::uint64_t index) const;

 private:
  explicit NodeReader(const std::filesystem::path& path);
  void requireLength(std::uint64_t nodes) const;

  File file_;
};

}  // namespace penstock::poseidon
