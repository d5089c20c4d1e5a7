// This must not compile.

#include "Framework/Module.h"

namespace penstock::test {

struct MisspeltAcquire : Module {
  void produce(Event& /*event*/) const {}
  void aquire(Batch& /*batch*/) const {}
};
PENSTOCK_REGISTER(MisspeltAcquire, "Would never run on the GPU");

}  // namespace penstock::test
