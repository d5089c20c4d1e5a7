#include "Plugins/Poseidon/Batch/BatchHasher.h"

#include <algorithm>

#include "Framework/Error.h"
#include "Framework/Parallel.h"
#include "Framework/WorkQueue.h"
#include "Plugins/Poseidon/Batch/GpuBatch.h"
#include "Plugins/Poseidon/Hash/Hash.h"
#include "Plugins/Poseidon/Sector/Shape.h"

namespace penstock::poseidon {

BatchHasher::BatchHasher(Backend backend) : onAllCores_(true) {
  if (backend == Backend::Cpu) return;
  const std::optional<std::string> whyNot = WorkDevice::whyUnavailable("cuda");
  if (whyNot && backend == Backend::Cuda) {
    throw Error("there is no GPU to use (" + *whyNot + "); choose the back end cpu or auto");
  }
  onGpu_ = !whyNot;
}

void BatchHasher::hashEach(std::span<const Node* const> arrays, std::size_t nodesFromEach,
                           std::span<Node> digests) const {
#if PENSTOCK_WITH_CUDA
  if (onGpu_) return hashOnGpu(arrays, nodesFromEach, digests);
#endif
  const auto hashOne = [&](std::size_t index) {
    std::vector<Node> inputs;
    for (const Node* array : arrays)
      std::copy_n(array + index * nodesFromEach, nodesFromEach, std::back_inserter(inputs));
    digests[index] = hash(inputs);
  };
  if (onAllCores_) return parallelFor(digests.size(), hashOne);
  for (std::size_t index = 0; index < digests.size(); ++index) hashOne(index);
}

void BatchHasher::hashGroups(std::span<const Node> inputs, std::span<Node> digests) const {
  if (!digests.empty()) hashEach(std::array{inputs.data()}, inputs.size() / digests.size(), digests);
}

void BatchHasher::hashColumns(std::span<const Node* const> layers, std::span<Node> digests) const {
  if (!digests.empty()) hashEach(layers, 1, digests);
}

void BatchHasher::hashColumns(std::span<const Node> layers, std::span<Node> digests) const {
  std::vector<const Node*> starts;
  for (std::size_t start = 0; start < layers.size(); start += digests.size()) starts.push_back(&layers[start]);
  hashColumns(starts, digests);
}

void BatchHasher::buildRows(std::span<const Node> leaves, std::span<Node> rows) const {
  if (rows.empty()) return;
  const std::span<Node> parents = rows.first(leaves.size() / treeArity);
  hashGroups(leaves, parents);
  buildRows(parents, rows.subspan(parents.size()));
}

}  // namespace penstock::poseidon
