#include <fmt/format.h>

#include "Framework/Command.h"
#include "Framework/Plan/Describe.h"

namespace penstock {
namespace {

int graph(CommandLine& line) {
  if (!line.positional("job", "A TOML job file").jobOptions().parse()) return 0;
  JobFile job = JobFile::read(line.text("job").value());
  line.applyJobOptions(job);
  fmt::print("{}", detail::drawGraph(detail::makePlan(job)));
  return 0;
}
PENSTOCK_COMMAND("graph", "Draw a job in the DOT language, for `dot -Tsvg`", graph);

}  // namespace
}  // namespace penstock
