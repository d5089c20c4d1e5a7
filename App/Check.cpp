#include <fmt/format.h>

#include "Framework/Command.h"
#include "Framework/Plan/Plan.h"

namespace penstock {
namespace {

int check(CommandLine& line) {
  if (!line.positional("job", "A TOML job file").jobOptions().parse()) return 0;
  JobFile job = JobFile::read(line.text("job").value());
  line.applyJobOptions(job);
  fmt::print("{}\n{} has no faults\n", detail::describePlacement(detail::makePlan(job)), job.name);
  return 0;
}
PENSTOCK_COMMAND("check", "Check a job file, without opening its data", check);

}  // namespace
}  // namespace penstock
