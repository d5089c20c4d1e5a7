// A user's plugin with the name of a type and of a command that Penstock ships.

#include "Framework/Command.h"
#include "Framework/Module.h"

namespace penstock::test {
namespace {

struct ExampleScale : Module {
  void produce(Event& /*event*/) const {}
};
PENSTOCK_REGISTER(ExampleScale, "The user's own");

int ownInspect(CommandLine& /*line*/) { return 42; }
PENSTOCK_COMMAND("inspect", "The user's own", ownInspect);

}  // namespace
}  // namespace penstock::test
