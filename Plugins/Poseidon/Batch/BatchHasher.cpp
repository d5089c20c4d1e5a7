#include "Plugins/Poseidon/Batch/BatchHasher.h"

#include "Framework/Error.h"
#include "Framework/Parallel.h"
#include "Plugins/Poseidon/Batch/GpuBatch.h"
#include "Plugins/Poseidon/Hash/Hash.h"
#include "Plugins/Poseidon/Sector/Shape.h"

namespace penstock::poseidon {
namespace {

std::optional<std::string> whyNoGpu() {
#if PENSTOCK_WITH_CUDA
  return whyCudaIsUnusable();
#else
  return "Penstock was built without CUDA";
#endif
}

}  // namespace

BatchHasher::BatchHasher(Backend backend) : onGpu_(backend != Backend::Cpu && !whyNoGpu()) {
  if (backend == Backend::Cuda && !onGpu_) {
    throw Error("there is no GPU to use (" + whyNoGpu().value_or("") + "); choose the back end cpu or auto");
  }
}

void BatchHasher::hashGroups(std::span<const Node> inputs, std::span<Node> digests) const {
  if (digests.empty()) return;
  const std::size_t arity = inputs.size() / digests.size();
#if PENSTOCK_WITH_CUDA
  if (onGpu_) return hashOnGpu(std::array{inputs.data()}, arity, digests);
#endif
  parallelFor(digests.size(), [&](std::size_t group) { digests[group] = hash(inputs.subspan(group * arity, arity)); });
}

void BatchHasher::hashColumns(std::span<const Node* const> layers, std::span<Node> digests) const {
#if PENSTOCK_WITH_CUDA
  if (onGpu_) return hashOnGpu(layers, 1, digests);
#endif
  parallelFor(digests.size(), [&](std::size_t index) {
    std::vector<Node> column;
    for (const Node* layer : layers) column.push_back(layer[index]);
    digests[index] = hash(column);
  });
}

void BatchHasher::buildRows(std::span<const Node> leaves, std::span<Node> rows) const {
  if (rows.empty()) return;
  const std::span<Node> parents = rows.first(leaves.size() / treeArity);
  hashGroups(leaves, parents);
  buildRows(parents, rows.subspan(parents.size()));
}

}  // namespace penstock::poseidon
