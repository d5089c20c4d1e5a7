#include <cuda/std/chrono>

#include "CUDACore/Launch.h"
#include "Framework/Module.h"

namespace penstock::example {

__global__ void spin(unsigned microseconds) {
  namespace chrono = cuda::std::chrono;
  const auto end = chrono::system_clock::now() + chrono::microseconds(microseconds);
  while (chrono::system_clock::now() < end) {
  }
}

struct ExampleDeviceSpin : Module {
  Parameter<unsigned> microseconds{this, "microseconds", 0, "How long each batch's kernel runs"};

  void acquire(Batch& batch) const override { gpu::launch(batch, {1, 1}, spin, *microseconds); }
};
PENSTOCK_REGISTER(ExampleDeviceSpin, "Keeps a stream busy, to measure what waiting costs");

}  // namespace penstock::example
