#include "Plugins/Poseidon/Batch/GpuBatch.h"

#if PENSTOCK_WITH_CUDA

#include "Plugins/Poseidon/Cuda/Kernels.h"

namespace penstock::poseidon {
namespace {

// Device memory for the work of the calling thread's own stream.
class DeviceNodes {
 public:
  explicit DeviceNodes(std::size_t count) {
    gpu::check(cudaMallocAsync(&nodes_, count * sizeof(Node), cudaStreamPerThread), "allocating device memory");
  }
  DeviceNodes(const DeviceNodes&) = delete;
  DeviceNodes& operator=(const DeviceNodes&) = delete;
  ~DeviceNodes() { cudaFreeAsync(nodes_, cudaStreamPerThread); }

  Node* data() const { return nodes_; }

 private:
  Node* nodes_ = nullptr;
};

void copyBytes(void* to, const void* from, std::size_t bytes) {
  gpu::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread), "copying nodes");
}

}  // namespace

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
  const DeviceNodes memory(table.nodes.size() + room * (arity + 1) + 1);
  Node* const inputs = memory.data() + table.nodes.size();
  Node* const results = inputs + room * arity;
  auto* const header = reinterpret_cast<WorkHeader*>(results + room);
  const WorkHeader oneRun{memory.data(), 1};
  static_assert(sizeof oneRun <= sizeof(Node));
  copyBytes(memory.data(), table.nodes.data(), table.nodes.size() * sizeof(Node));
  copyBytes(header, &oneRun, sizeof oneRun);

  for (std::size_t first = 0; first < digests.size(); first += room) {
    const auto count = static_cast<std::uint32_t>(std::min(room, digests.size() - first));
    const std::size_t nodes = count * nodesFromEach;
    for (std::size_t array = 0; array < arrays.size(); ++array) {
      copyBytes(inputs + array * nodes, arrays[array] + first * nodesFromEach, nodes * sizeof(Node));
    }
    const Gather gather = arrays.size() == 1 ? Gather::Groups : Gather::Columns;
    launchHashes(cudaStreamPerThread, {table.layout, header, gather, count, {inputs, 0}, {results, 0}}, 1);
    copyBytes(&digests[first], results, count * sizeof(Node));
  }
  gpu::check(cudaStreamSynchronize(cudaStreamPerThread), "hashing");
}

}  // namespace penstock::poseidon

#endif
