// What PENSTOCK_REGISTER does in a plugin that was compiled with the headers of the next interface version.

#include "Framework/Module.h"

namespace penstock::test {

struct FromOtherVersion : Module {
  void produce(Event& /*event*/) const {}
};

[[maybe_unused]] static const bool registered = detail::registerComponent(
    detail::interfaceVersion + 1, detail::componentType<FromOtherVersion>("FromOtherVersion", ""));

}  // namespace penstock::test
