#include "CUDACore/Launch.h"
#include "Framework/Module.h"
#include "Readings.h"

namespace penstock::my_name_plugin {

struct MyName : Module {
  Input<Readings> raw{this, "raw", "Readings with the pedestal in them"};
  Output<Readings> corrected{this, "corrected", "Each reading less the pedestal"};
  Parameter<float> pedestal{this, "pedestal", 0, "The voltage with no signal"};

  void produce(Event& event) const {
    const auto in = event.get(raw);
    auto& out = event.create(corrected, in.size);
    for (std::size_t row = 0; row < in.size; ++row) out.voltage[row] = in.voltage[row] - *pedestal;
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto in = batch.get(raw);
    const auto out = batch.create(corrected, in);
    gpu::forEachRow(batch, in,
                    [=, less = *pedestal] __device__(unsigned row) { out.voltage[row] = in.voltage[row] - less; });
  }
#endif
};
PENSTOCK_REGISTER(MyName, "Subtracts a pedestal");

}  // namespace penstock::my_name_plugin
