#include "Framework/Plan/Describe.h"

#include <fmt/format.h>

#include "Framework/Command.h"

namespace penstock {
namespace {

int describe(CommandLine& line) {
  if (!line.optionalPositional("type", "A type from the list, or process").parse()) return 0;
  const std::optional<std::string> type = line.text("type");
  fmt::print("{}", type ? detail::describeComponentType(*type) : detail::listTypes());
  return 0;
}
PENSTOCK_COMMAND("describe", "List the types of all plugins, or the keys and outputs of one", describe);

}  // namespace
}  // namespace penstock
