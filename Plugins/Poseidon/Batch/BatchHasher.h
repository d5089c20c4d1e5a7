#pragma once

#include "Plugins/Poseidon/Field/Node.h"

namespace penstock::poseidon {

enum class Backend : std::uint8_t { Auto, Cpu, Cuda };

// Hashes arrays of canonical nodes in ordinary memory, and returns when it is done.
// Threads may share one.
class BatchHasher {
 public:
  // On the calling thread alone.
  BatchHasher() = default;
  // On all cores, or on the calling thread's current GPU. Throws Error for Backend::Cuda if there is none.
  explicit BatchHasher(Backend backend);

  bool isOnGpu() const { return onGpu_; }

  // One digest for each run of `inputs.size() / digests.size()` consecutive nodes.
  void hashGroups(std::span<const Node> inputs, std::span<Node> digests) const;
  // Each layer is as long as `digests`.
  void hashColumns(std::span<const Node* const> layers, std::span<Node> digests) const;
  // The same for layers that follow one another.
  void hashColumns(std::span<const Node> layers, std::span<Node> digests) const;
  // The 8-ary tree's rows above `leaves`, one after another, for as many whole rows as `rows` holds.
  void buildRows(std::span<const Node> leaves, std::span<Node> rows) const;

 private:
  // Hash i takes nodes i `nodesFromEach` onwards of each array.
  void hashEach(std::span<const Node* const> arrays, std::size_t nodesFromEach, std::span<Node> digests) const;

  bool onGpu_ = false;
  bool onAllCores_ = false;
};

}  // namespace penstock::poseidon
