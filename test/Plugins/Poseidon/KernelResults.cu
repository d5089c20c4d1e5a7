#include "CUDACore/Launch.h"
#include "test/Plugins/Poseidon/KernelResults.h"

namespace penstock::poseidon::test {
namespace {

__global__ void computeEach(KernelResults* cases) { cases[blockIdx.x].compute(); }

}  // namespace

void computeOnGpu(std::vector<KernelResults>& cases) {
  const std::size_t bytes = cases.size() * sizeof(KernelResults);
  KernelResults* device = nullptr;
  gpu::check(cudaMalloc(&device, bytes), "allocating");
  gpu::check(cudaMemcpy(device, cases.data(), bytes, cudaMemcpyDefault), "copying in");
  computeEach<<<cases.size(), 1>>>(device);
  gpu::check(cudaMemcpy(cases.data(), device, bytes, cudaMemcpyDefault), "copying out");
  gpu::check(cudaFree(device), "freeing");
}

}  // namespace penstock::poseidon::test
