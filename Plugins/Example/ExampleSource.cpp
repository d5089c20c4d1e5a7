#include "Framework/Module.h"
#include "Plugins/Example/Samples.h"

namespace penstock::example {

struct ExampleSource : Source {
  Output<Samples> samples{this, "samples", "A ramp that starts at the event's number"};
  Parameter<unsigned> length{this, "length", 1000, "Samples in each event"};

  std::uint64_t size() const override { return endless; }

  void produce(Event& event) const override {
    auto& out = event.create(samples, *length);
    for (std::size_t row = 0; row < out.size; ++row) out.voltage[row] = static_cast<float>(event.number() + row);
  }
};
PENSTOCK_REGISTER(ExampleSource, "Endless events of samples");

}  // namespace penstock::example
