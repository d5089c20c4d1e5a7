#pragma once

// `penstock merge` checks that the outputs belong together, and leaves the joining to their format. An OutputFile or
// OutputFolder needs none of this, unless it writes in finish.

#include <vector>

#include "Framework/OutputFile.h"

namespace penstock {

struct MergeTask {
  // For each job, in the order given, the outputs of all its shards in their order. The jobs differ in their input.
  std::vector<std::vector<std::filesystem::path>> jobs;
  std::filesystem::path output;  // to be claimed as any other
  Provenance provenance;         // of the whole
};

struct MergedFormat {
  const char* name;
  // Nothing for a file that is not of this format. Throws Error for one that is, but is damaged.
  std::optional<Provenance> (*provenanceOf)(const std::filesystem::path&);
  // Returns a line that says what it wrote.
  std::string (*join)(const MergeTask&);
};

// For a format whose record lies beside it: what made the file, if an output of that type did.
std::optional<Provenance> recordedProvenance(const std::filesystem::path& file, std::string_view type);

// The lines of an identity that say what was done, and not what was read.
std::string withoutInput(const std::string& identity);

// Throws Error unless the inputs are of one format and one method, with every shard of each job once.
std::string mergeOutputs(const std::vector<std::filesystem::path>& inputs, const std::filesystem::path& output,
                         bool overwrite);

namespace detail {

bool registerMergedFormat(const MergedFormat& format) noexcept;

}  // namespace detail
}  // namespace penstock

#define PENSTOCK_MERGED_FORMAT(name, provenanceOf, join)    \
  [[maybe_unused]] static const bool penstockMerges##join = \
      ::penstock::detail::registerMergedFormat({name, provenanceOf, join})
