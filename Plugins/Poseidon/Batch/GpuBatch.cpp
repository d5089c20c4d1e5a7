#include "Plugins/Poseidon/Batch/GpuBatch.h"

#if PENSTOCK_WITH_CUDA

#include "CUDACore/WorkStream.h"
#include "Plugins/Poseidon/Cuda/Kernels.h"

namespace penstock::poseidon {

int currentGpu() {
  int device = 0;
  gpu::check(cudaGetDevice(&device), "asking for the current GPU");
  return device;
}

void hashOnGpu(std::span<const Node* const> arrays, std::size_t nodesFromEach, std::span<Node> digests,
               Variant variant) {
  constexpr std::size_t hashesAtOnce = 1 << 18;
  const std::size_t arity = arrays.size() * nodesFromEach;
  const KernelTable& table = kernelTableFor(arity, variant);
  const std::size_t room = std::min(hashesAtOnce, digests.size());
  const WorkDevice device("cuda", currentGpu());
  const auto memory = device.allocate((table.nodes.size() + room * (arity + 1) + 1) * sizeof(Node));
  WorkQueue queue = device.makeQueue();
  // The queue's own copy needs pinned memory, which the caller's is not.
  const auto copyBytes = [&](void* to, const void* from, std::size_t bytes) {
    gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu::streamOf(queue)), "copying nodes");
  };
  Node* const constants = reinterpret_cast<Node*>(memory.get());
  Node* const inputs = constants + table.nodes.size();
  Node* const results = inputs + room * arity;
  auto* const header = reinterpret_cast<WorkHeader*>(results + room);
  const WorkHeader oneRun{constants, 1};
  static_assert(sizeof oneRun <= sizeof(Node));
  copyBytes(constants, table.nodes.data(), table.nodes.size() * sizeof(Node));
  copyBytes(header, &oneRun, sizeof oneRun);

  for (std::size_t first = 0; first < digests.size(); first += room) {
    const auto count = static_cast<std::uint32_t>(std::min(room, digests.size() - first));
    const std::size_t nodes = count * nodesFromEach;
    for (std::size_t array = 0; array < arrays.size(); ++array) {
      copyBytes(inputs + array * nodes, arrays[array] + first * nodesFromEach, nodes * sizeof(Node));
    }
    const Gather gather = arrays.size() == 1 ? Gather::Groups : Gather::Columns;
    launchHashes(gpu::streamOf(queue), {table.layout, header, gather, count, {inputs, 0}, {results, 0}}, 1);
    copyBytes(&digests[first], results, count * sizeof(Node));
  }
  queue.wait();
}

}  // namespace penstock::poseidon

#endif
