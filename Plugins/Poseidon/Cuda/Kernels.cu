#include "CUDACore/Launch.h"
#include "Plugins/Poseidon/Cuda/Kernels.h"
#include "Plugins/Poseidon/Cuda/Permutation.h"

namespace penstock::poseidon {
namespace {

constexpr unsigned mostHashThreads = 128;
constexpr unsigned hashBlocksPerMultiprocessor = 4;
constexpr unsigned sharedBytesPerBlock = 48 * 1024;  // what every card grants without being asked

template <Variant variant>
__global__ void __launch_bounds__(mostHashThreads, hashBlocksPerMultiprocessor) hashNodes(const HashWork work) {
  using kernel::Number;
  extern __shared__ kernel::HalfNumber states[];
  const std::uint32_t run = gpu::firstItem() / work.hashesPerRun;
  const std::size_t hash = gpu::firstItem() % work.hashesPerRun;
  if (run >= work.header->runs) return;

  const auto* const table = reinterpret_cast<const Number*>(work.header->table);
  __builtin_assume(__isGlobal(table));
  const bool columns = work.gather == Gather::Columns;
  const Node* const inputs =
      work.inputs.first + run * work.inputs.stride + hash * (columns ? 1 : work.layout.width - 1);
  Number mixed[maxWidth];
  kernel::Permutation<variant> permutation(work.layout, table, {states + threadIdx.x, blockDim.x}, mixed);
  reinterpret_cast<Number*>(work.digests.first)[run * work.digests.stride + hash] =
      permutation.hash(reinterpret_cast<const Number*>(inputs), columns ? work.hashesPerRun : 1);
}

}  // namespace

void launchHashes(cudaStream_t stream, const HashWork& work, std::uint32_t mostRuns) {
  constexpr unsigned warp = 32;
  const unsigned stateBytes = work.layout.width * sizeof(Node);
  const unsigned threads = std::min(mostHashThreads, sharedBytesPerBlock / stateBytes / warp * warp);
  const unsigned blocks = gpu::blocksFor(std::size_t{mostRuns} * work.hashesPerRun, threads);
  const auto hashes =
      work.layout.variant == Variant::Sparse ? hashNodes<Variant::Sparse> : hashNodes<Variant::Recurrence>;
  // Blocks of different arities share a multiprocessor only if they divide its memory in the same way.
  gpu::check(
      cudaFuncSetAttribute(hashes, cudaFuncAttributePreferredSharedMemoryCarveout, cudaSharedmemCarveoutMaxShared),
      "configuring the hashes");
  gpu::launch(stream,
              {.blocks = blocks,
               .threads = threads,
               .sharedBytes = threads * stateBytes,
               .isBulk = work.gather == Gather::Columns},
              hashes, work);
}

}  // namespace penstock::poseidon
