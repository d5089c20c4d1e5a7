#pragma once

// The hashing kernel. It knows nothing of jobs, and is only declared in a build with CUDA.

#include "CUDACore/Launch.h"
#include "Plugins/Poseidon/Cuda/Tables.h"

#if PENSTOCK_WITH_CUDA

namespace penstock::poseidon {

// In device memory, so that a launch can be replayed when these change.
struct WorkHeader {
  const Node* table;
  std::uint32_t runs;
};

// A hash's inputs follow one another, or are one node from each of several layers that do.
enum class Gather : std::uint8_t { Groups, Columns };

// Device nodes, aligned to 16 bytes: where they start for the first run, and how far on for each next one.
template <class T>
struct RunNodes {
  T* first;
  std::size_t stride;
};

struct HashWork {
  TableLayout layout;
  const WorkHeader* header;
  Gather gather;
  std::uint32_t hashesPerRun;
  RunNodes<const Node> inputs;
  RunNodes<Node> digests;
};

void launchHashes(cudaStream_t stream, const HashWork& work, std::uint32_t mostRuns);

}  // namespace penstock::poseidon

#endif
