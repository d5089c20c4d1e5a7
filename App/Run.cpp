#include "Framework/Command.h"

namespace penstock {
namespace {

int run(CommandLine& line) {
  if (line.positional("job", "A TOML job file").runOptions().parse()) line.run(JobFile::read(line.text("job").value()));
  return 0;
}
PENSTOCK_COMMAND("run", "Run a job", run);

}  // namespace
}  // namespace penstock
