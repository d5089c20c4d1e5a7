// The mistakes that an audit is to find.

#include <thrust/execution_policy.h>
#include <thrust/scan.h>

#include "CUDACore/Launch.h"
#include "Framework/Module.h"

namespace penstock::test {
namespace {

constexpr unsigned count = 256;

__global__ void doNothing() {}

// An index that is known only at run time keeps the array out of registers.
__global__ void useLocalMemory(int* values) {
  volatile int local[count];
  for (unsigned index = 0; index < count; ++index) local[index] = values[index];
  values[0] = local[values[1] % count];
}

struct PlantedFault : Module {
  Parameter<std::string> fault{this, "fault", "", "The mistake to make"};
  mutable int total = 0;

  void acquire(Batch& batch) const override {
    const cudaStream_t stream = gpu::streamOf(batch);
    int* values = batch.zeroedScratch<int>(count);
    gpu::launch(batch, {1, 1}, useLocalMemory, values);
    if (*fault == "thrust") thrust::exclusive_scan(thrust::cuda::par.on(stream), values, values + count, values);
    if (*fault == "member") {
      gpu::check(cudaMemcpyAsync(&total, values, sizeof total, cudaMemcpyDeviceToHost, stream), "copying");
    }
    if (*fault == "memset") gpu::check(cudaMemsetAsync(values, 0, count, stream), "filling");
    if (*fault == "wait") gpu::check(cudaStreamSynchronize(stream), "waiting");
    if (*fault == "default stream") doNothing<<<1, 1>>>();
    if (*fault == "allocation") {
      void* memory = nullptr;
      gpu::check(cudaMalloc(&memory, count), "allocating");
      gpu::check(cudaFree(memory), "freeing");
    }
  }
};
PENSTOCK_REGISTER(PlantedFault, "Makes one mistake in each batch");

}  // namespace
}  // namespace penstock::test
