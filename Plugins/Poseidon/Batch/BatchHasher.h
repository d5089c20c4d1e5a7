#pragma once

#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

enum class Backend : std::uint8_t { Auto, Cpu, Cuda };
inline constexpr std::string_view backendNames[] = {"auto", "cpu", "cuda"};

// Hashes arrays of canonical nodes in ordinary memory, outside any job, and returns when it is done.
// Threads may share one.
class BatchHasher {
 public:
  // Throws Error for Backend::Cuda if there is no GPU.
  explicit BatchHasher(Backend backend);

  // One digest for each run of `inputs.size() / digests.size()` consecutive nodes.
  void hashGroups(std::span<const Node> inputs, std::span<Node> digests) const;
  // Each layer is as long as `digests`.
  void hashColumns(std::span<const Node* const> layers, std::span<Node> digests) const;
  // The 8-ary tree's rows above `leaves`, one after another, for as many whole rows as `rows` holds.
  void buildRows(std::span<const Node> leaves, std::span<Node> rows) const;

 private:
  bool onGpu_;
};

}  // namespace penstock::poseidon
