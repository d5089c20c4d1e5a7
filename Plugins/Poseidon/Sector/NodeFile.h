#pragma once

#include "Framework/File.h"
#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

enum class Reading : std::uint8_t { Cached, Direct };

// A file of exactly `nodes` nodes. Every fault is an Error that names the file and, where there is one, the node.
class NodeReader {
 public:
  NodeReader(const std::filesystem::path& path, std::uint64_t nodes);

  // Throws unless they are all canonical. Returns how they were read: direct I/O needs whole pages, and a file system
  // that has it.
  Reading read(std::uint64_t first, std::span<Node> nodes, Reading wanted = Reading::Cached) const;
  Node at(std::uint64_t index) const;

 private:
  File file_;
};

}  // namespace penstock::poseidon
