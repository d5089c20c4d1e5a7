#include "CUDACore/Launch.h"
#include "Framework/Module.h"
#include "Plugins/Example/Samples.h"

namespace penstock::example {

struct ExampleScale : Module {
  Input<Samples> samples{this, "samples", "What to scale"};
  Output<Samples> scaled{this, "scaled", "Each sample times the factor"};
  Parameter<float> factor{this, "factor", 2, "What to multiply by"};

  void produce(Event& event) const {
    const auto in = event.get(samples);
    auto& out = event.create(scaled, in.size);
    for (std::size_t row = 0; row < in.size; ++row) out.voltage[row] = *factor * in.voltage[row];
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto in = batch.get(samples);
    const auto out = batch.create(scaled, in);
    gpu::forEachRow(batch, in, [=, by = *factor] __device__(unsigned row) { out.voltage[row] = by * in.voltage[row]; });
  }
#endif
};
PENSTOCK_REGISTER(ExampleScale, "Multiplies samples by a factor");

}  // namespace penstock::example
