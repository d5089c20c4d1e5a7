#include "Framework/Module.h"
#include "Readings.h"

namespace penstock::my_name_plugin {

struct MyNameSource : Source {
  Output<Readings> readings{this, "readings", "1 V, with a pulse of 5 V in every tenth event"};

  std::uint64_t size() const override { return endless; }

  void produce(Event& event) const override {
    auto& out = event.create(readings, 1000);
    for (std::size_t row = 0; row < out.size; ++row) out.voltage[row] = 1;
    if (event.number() % 10 == 0) out.voltage[event.number() % out.size] += 5;
  }
};
PENSTOCK_REGISTER(MyNameSource, "Endless events of readings");

}  // namespace penstock::my_name_plugin
