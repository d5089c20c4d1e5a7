#include <fmt/format.h>

#include <algorithm>

#include "Framework/Error.h"
#include "Framework/Merge.h"
#include "Plugins/Hdf5/Store/Join.h"

namespace penstock::hdf5 {
namespace {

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

std::optional<penstock::Provenance> provenanceOfEvents(const std::filesystem::path& path) {
  if (const auto lock = lockLibrary(); H5Fis_hdf5(path.c_str()) <= 0) return std::nullopt;
  const Provenance stored = Reader(path).provenance();
  return penstock::Provenance{stored.identity, static_cast<unsigned>(stored.shard),
                              static_cast<unsigned>(stored.shards)};
}

std::string joinEvents(const MergeTask& task) {
  if (task.jobs.size() > 1) throw Error("these are not shards of one job");
  const std::deque<Reader> inputs(task.jobs.front().begin(), task.jobs.front().end());
  OutputClaim::check(task.output);
  const WorkFolder folder(task.output, WorkFolder::Role::Owner);
  folder.discardWork();
  folder.allowReplacing();
  folder.commit(join(inputs, folder, asWholeJob(inputs.front().provenance())));
  folder.publish();
  return Reader(folder.output()).describeEvents();
}
PENSTOCK_MERGED_FORMAT("Hdf5Output", provenanceOfEvents, joinEvents);

}  // namespace
}  // namespace penstock::hdf5
