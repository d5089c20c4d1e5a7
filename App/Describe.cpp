// The commands that run nothing.

#include <fmt/format.h>

#include "Framework/Command.h"
#include "Framework/JobGraph.h"
#include "Framework/Types.h"

namespace penstock {
namespace {

int check(CommandLine& line) {
  if (!line.positional("job", "A TOML job file").jobOptions().parse()) return 0;
  const JobFile job = line.readJob();
  fmt::print("{}\n{} has no faults\n", describePlacement(checkJob(job)), job.name);
  return 0;
}
PENSTOCK_COMMAND("check", "Check a job file, without opening its data", check);

int graph(CommandLine& line) {
  if (line.positional("job", "A TOML job file").jobOptions().parse())
    fmt::print("{}", drawGraph(checkJob(line.readJob())));
  return 0;
}
PENSTOCK_COMMAND("graph", "Draw a job in the DOT language, for `dot -Tsvg`", graph);

int describe(CommandLine& line) {
  if (!line.optionalPositional("type", "A type from the list, or process").parse()) return 0;
  const std::optional<std::string> type = line.text("type");
  fmt::print("{}", type ? describeComponentType(*type) : describeTypes());
  return 0;
}
PENSTOCK_COMMAND("describe", "List the types of all plugins, or the keys and outputs of one", describe);

}  // namespace
}  // namespace penstock
