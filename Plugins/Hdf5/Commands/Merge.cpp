#include "Plugins/Hdf5/File/Reader.h"
#include "Plugins/Hdf5/Store/ChunkStore.h"
#include "Plugins/Hdf5/Store/Join.h"

namespace penstock::hdf5 {
namespace {

std::string joinEvents(const MergeTask& task) {
  const OutputClaim claim(task.output, {.whyNotFinished = [](const std::filesystem::path& /*file*/) {
                            return "a merge always starts again";
                          }});
  const std::filesystem::path whole = claim.newScratch();
  join({task.jobs, whole, task.provenance}, ChunkStore::fullChunkBytes);
  claim.publish(whole);
  return Reader(claim.path()).describeEvents();
}
PENSTOCK_MERGED_FORMAT("Hdf5Output", Reader::provenanceOf, joinEvents);

}  // namespace
}  // namespace penstock::hdf5
