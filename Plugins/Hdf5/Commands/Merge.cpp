#include <fmt/format.h>

#include <algorithm>

#include "Framework/Command.h"
#include "Framework/Setup.h"
#include "Plugins/Hdf5/Store/Join.h"

namespace penstock::hdf5 {
namespace {

std::string whatShardsShare(const Reader& file) {
  const Provenance& provenance = file.provenance();
  return fmt::format("Penstock {}\n{} shards\n{}\n{}", provenance.version, provenance.shards, provenance.identity,
                     file.layout().describe());
}

void requireAllShardsOfOneJob(const std::deque<Reader>& inputs) {
  const Reader& first = inputs.front();
  std::map<std::uint64_t, const Reader*> byShard;
  for (const Reader& input : inputs) {
    if (whatShardsShare(input) != whatShardsShare(first)) {
      throw Error(fmt::format("these are not shards of one job:{}Give only the files that one job wrote with --shard",
                              firstDifferentLine(whatShardsShare(first), first.path().string(), whatShardsShare(input),
                                                 input.path().string())));
    }
    if (const auto [entry, isNew] = byShard.emplace(input.provenance().shard, &input); !isNew) {
      throw Error(fmt::format("'{}' and '{}' are both shard {}; give each shard once", entry->second->path().string(),
                              input.path().string(), entry->first));
    }
  }
  const std::uint64_t shards = first.provenance().shards;
  if (byShard.size() == shards) return;
  std::uint64_t missing = 0;
  while (byShard.contains(missing)) ++missing;
  throw Error(fmt::format("{} of the {} shards are given, and the first that is missing is made by --shard {}/{}",
                          byShard.size(), shards, missing, shards));
}

Provenance asWholeJob(Provenance provenance) {
  const auto jobLine = [&] { return fmt::format("\nshard = \"{}/{}\"\n", provenance.shard, provenance.shards); };
  const std::string ofShard = jobLine();
  provenance.shard = 0;
  provenance.shards = 1;
  if (const std::size_t start = provenance.job.find(ofShard); start != std::string::npos) {
    provenance.job.replace(start, ofShard.size(), jobLine());
  }
  return provenance;
}

int merge(CommandLine& line) {
  line.positionalList("shard", "The HDF5 file of each shard of one job, in any order")
      .option("output,o", "FILE", "The file to write")
      .flag("overwrite", "Replace that file if it exists");
  if (!line.parse()) return 0;
  const std::optional<std::string> output = line.text("output");
  if (!output) throw UsageError("say which file to write with --output FILE");

  const std::vector<std::string> paths = line.texts("shard");
  const std::deque<Reader> inputs(paths.begin(), paths.end());
  requireAllShardsOfOneJob(inputs);
  for (const std::string& path : paths) {
    if (std::error_code absent; !std::filesystem::equivalent(path, *output, absent)) continue;
    throw UsageError(fmt::format("'{}' is one of the shards; give --output another path", *output));
  }

  const WorkFolder folder(*output, WorkFolder::Role::Owner);
  if (line.has("overwrite")) {
    folder.discardWork();
    folder.allowReplacing();
  } else if (folder.holdsWork() || std::filesystem::exists(folder.output())) {
    throw UsageError(fmt::format("'{}' exists; choose another path, or replace it with --overwrite",
                                 (folder.holdsWork() ? folder.path() : folder.output()).string()));
  }
  folder.commit(join(inputs, folder, asWholeJob(inputs.front().provenance())));
  folder.publish();
  fmt::print("{}\n", Reader(folder.output()).describeEvents());
  return 0;
}
PENSTOCK_COMMAND("merge", "Join the HDF5 files of a job's shards, in event order", merge);

}  // namespace
}  // namespace penstock::hdf5
