#include "Plugins/Poseidon/Sector/NodeFile.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "Framework/Error.h"

namespace penstock::poseidon {

NodeReader::NodeReader(const std::filesystem::path& path) : file_(path, O_RDONLY) {}

NodeReader::NodeReader(const std::filesystem::path& path, std::uint64_t nodes) : NodeReader(path) {
  requireLength(nodes);
}

NodeReader NodeReader::ofData(const std::filesystem::path& path, const Shape& shape) {
  NodeReader reader(path);
  const std::uint64_t bytes = reader.file_.size();
  if (bytes == shape.treeDNodes() * sizeof(Node)) return reader;
  // A trailer ends with the length of the rest of it.
  std::uint32_t rest = 0;
  if (const std::uint64_t least = shape.columns() * sizeof(Node) + sizeof rest; bytes >= least) {
    reader.file_.readAt(bytes - sizeof rest, std::as_writable_bytes(std::span(&rest, 1)));
    if (bytes == least + rest) return reader;
  }
  reader.requireLength(shape.columns());
  return reader;
}

void NodeReader::requireLength(std::uint64_t nodes) const {
  const std::uint64_t bytes = file_.size();
  const std::uint64_t wanted = nodes * sizeof(Node);
  if (bytes == wanted) return;
  throw Error(fmt::format("'{}' is too {} at node {}: it has {} bytes, and should have {}{}", file_.path().string(),
                          bytes < wanted ? "short, ending" : "long, going on", std::min(nodes, bytes / sizeof(Node)),
                          bytes, wanted, nodes > 2 ? "; check the sector's size" : ""));
}

Reading NodeReader::read(std::uint64_t first, std::span<Node> nodes, Reading wanted) const {
  if (wanted == Reading::Direct) file_.bypassCache();
  // From the page cache, in pieces that are still in the core's cache when they are checked.
  const std::size_t pieceNodes = wanted == Reading::Direct ? nodes.size() : 4096;
  for (std::size_t start = 0; start < nodes.size(); start += pieceNodes) {
    const std::span<Node> piece = nodes.subspan(start, std::min(pieceNodes, nodes.size() - start));
    file_.readAt((first + start) * sizeof(Node), std::as_writable_bytes(piece));
    if (const std::optional<std::size_t> index = firstNonCanonical(piece)) {
      throw Error(fmt::format("node {} of '{}' is not canonical: {} is not below the field's modulus",
                              first + start + *index, file_.path().string(), toText(piece[*index])));
    }
  }
  return file_.bypassesCache() ? Reading::Direct : Reading::Cached;
}

Node NodeReader::at(std::uint64_t index) const {
  Node node{};
  read(index, {&node, 1});
  return node;
}

}  // namespace penstock::poseidon
