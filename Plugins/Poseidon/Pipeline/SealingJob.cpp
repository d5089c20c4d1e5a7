#include "Plugins/Poseidon/Pipeline/SealingJob.h"

#include "Plugins/Poseidon/Field/Node.h"
#include "PoseidonJobText.h"

namespace penstock::poseidon {

JobFile sealingJob(const SectorPaths& paths, const std::string& name, bool statesData) {
  JobFile job = JobFile::parse(poseidonJobText, name);
  job.remove("source");
  job.set("source.type", std::string("PoseidonSectorFiles"), name);
  job.set("source.sector_size", std::to_string(paths.shape.columns() * sizeof(Node)), name);
  job.set("source.layers", std::int64_t{paths.shape.layers}, name);
  job.set("source.caches", Value::List{paths.cache.string()}, name);
  if (statesData) job.set("source.data", Value::List{paths.data.string()}, name);
  job.set("source.replicas", Value::List{paths.replica.string()}, name);
  return job;
}

}  // namespace penstock::poseidon
