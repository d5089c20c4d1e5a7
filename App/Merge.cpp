#include "Framework/Merge.h"

#include <fmt/format.h>

#include "Framework/Command.h"

namespace penstock {
namespace {

int merge(CommandLine& line) {
  line.positionalList("input", "Files or folders of one kind: all shards of a job, or its outputs for several inputs")
      .option("output,o", "PATH", "The file or folder to write")
      .flag("overwrite", "Replace that if it exists");
  if (!line.parse()) return 0;
  const std::vector<std::string> inputs = line.texts("input");
  fmt::print("{}\n", mergeOutputs({inputs.begin(), inputs.end()}, line.neededText("output"), line.has("overwrite")));
  return 0;
}
PENSTOCK_COMMAND("merge", "Join the outputs, reports or summaries of shards, or of different inputs", merge);

}  // namespace
}  // namespace penstock
