#include "Validation/Timeline/Audit.h"

#include <fmt/format.h>

#include "Framework/Command.h"

namespace penstock {
namespace {

int audit(CommandLine& line) {
  if (!line.positional("job", "A TOML job file").jobOptions().parse()) return 0;
  JobFile job = JobFile::read(line.text("job").value());
  line.applyJobOptions(job);
  const validation::Audit result = validation::auditJob(std::move(job));
  fmt::print("{}", result.toText());
  return result.findings.empty() ? 0 : 1;
}
PENSTOCK_COMMAND("audit", "Find hidden waits, pageable copies, allocations and default-stream work on the GPU", audit);

}  // namespace
}  // namespace penstock
