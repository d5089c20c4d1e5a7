#include <chrono>

#include "Framework/Module.h"

namespace penstock::example {

struct ExampleSpin : Module {
  Parameter<unsigned> microseconds{this, "microseconds", 0, "How long each event keeps a worker busy"};

  void produce(Event& /*event*/) const {
    if (*microseconds == 0) return;
    const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(*microseconds);
    while (std::chrono::steady_clock::now() < end) {
    }
  }
};
PENSTOCK_REGISTER(ExampleSpin, "Keeps a worker busy, to measure the scheduler");

}  // namespace penstock::example
