#include <fmt/format.h>

#include "Framework/Command.h"
#include "Validation/Experiment/Study.h"

namespace penstock {
namespace {

int runExperiment(CommandLine& line) {
  line.positional("file", "A TOML experiment file")
      .flag("status", "List the stages and say which are stale, without running any")
      .option("stage", "NAME", "Run just this stage, even if it is fresh")
      .option("output,o", "DIR", "Folder for the stages and the table of experiments (default experiment-results)")
      .flag("overwrite", "Replace files there that no experiment wrote");
  if (!line.parse()) return 0;
  const std::optional<std::string> stage = line.text("stage");
  if (stage && line.has("status")) throw UsageError("give either --status or --stage");
  const experiment::Study study(line.text("file").value(), line.text("output").value_or("experiment-results"));
  if (line.has("status")) {
    fmt::print("{}", study.status());
    return 0;
  }
  return (stage ? study.runStage(*stage) : study.runAll()) ? 0 : 1;
}
PENSTOCK_COMMAND("experiment", "Find out whether a change helped: baseline against modified", runExperiment);

}  // namespace
}  // namespace penstock
