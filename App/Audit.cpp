#include "Validation/Timeline/Audit.h"

#include <fmt/format.h>

#include "Framework/Command.h"

namespace penstock {
namespace {

int audit(CommandLine& line) {
  if (!line.positional("job", "A TOML job file").jobOptions().parse()) return 0;
  const validation::Audit result = validation::auditJob(line.readJob());
  fmt::print("{}", result.toText());
  return result.findings.empty() ? 0 : 1;
}
PENSTOCK_COMMAND("audit", "Find hidden waits, pageable copies, allocations and default-stream work on the GPU", audit);

}  // namespace
}  // namespace penstock
