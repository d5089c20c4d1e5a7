#include <fmt/format.h>

#include "Plugins/Poseidon/Commands/Flags.h"
#include "Plugins/Poseidon/Pipeline/SealingJob.h"

namespace penstock::poseidon {
namespace {

int precommit2(CommandLine& line) {
  line.option("cache", "DIR", "Holds the layers, and takes the trees, t_aux and p_aux")
      .option("replica", "FILE", "Where the replica goes")
      .option("data", "FILE", "The padded data; Lotus's unsealed file or the cache's tree_d will do")
      .flag("zero-data", "The data is all zeros")
      .flag("in-place", "The replica's file holds the data, as under Lotus's --external-pc2")
      .flag("any-nodes", "For test vectors: accept data that padding cannot give");
  declareShape(line).flag("direct-io", "Read past the page cache, where the file system allows it").runOptions();
  if (!line.parse()) return 0;
  line.neededText("replica");
  if (int{line.has("data")} + int{line.has("zero-data")} + int{line.has("in-place")} > 1) {
    throw UsageError("give just one of --data, --zero-data and --in-place");
  }
  JobFile job = sealingJob(pathsFrom(line), "precommit2", line.has("data") || line.has("zero-data"));
  line.copyTo(job, "in-place", "source.in_place");
  line.copyTo(job, "any-nodes", "source.any_nodes");
  line.copyTo(job, "direct-io", "source.direct_io");

  // The sealer's results are named after the sector, then the commitment.
  std::string commitments;
  for (const Summary::Module& entry : line.run(std::move(job)).modules) {
    for (const auto& [name, value] : entry.results) {
      const std::string key = name.substr(name.rfind(' ') + 1);
      if (key.starts_with("comm_")) commitments += fmt::format("{} {}\n", key, value);
    }
  }
  if (commitments.empty()) throw Error("the job ran none of the sector's events, so it is not sealed");
  fmt::print("{}", commitments);
  return 0;
}

PENSTOCK_COMMAND("precommit2", "Build a Filecoin sector's replica, tree_c and tree_r_last from its layers", precommit2);

}  // namespace
}  // namespace penstock::poseidon
