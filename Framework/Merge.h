#pragma once

// `penstock merge` checks that the outputs belong together, and leaves the joining to their format. An OutputFile or
// OutputFolder needs none of this, unless it writes in finish.

#include <algorithm>
#include <vector>

#include "Framework/OutputFile.h"

namespace penstock {

struct MergeTask {
  // For each job, in the order given, the outputs of all its shards in their order. The jobs differ in their input.
  std::vector<std::vector<std::filesystem::path>> jobs;
  std::filesystem::path output;  // to be claimed as any other
  Provenance provenance;         // of the whole
  // For each job, where its events' numbers start: at 0, unless it is a later piece of an output that rolled over.
  std::vector<std::uint64_t> firstNumbers;
};

// For a format that stores events' numbers. A job's are raised only as far as they must be to follow those before, so
// pieces that are given in their order keep theirs.
class MergedNumbering {
 public:
  void beginJob(std::uint64_t firstNumber) {
    first_ = firstNumber;
    shift_ = std::max(next_, firstNumber) - firstNumber;
  }
  std::uint64_t of(std::uint64_t number) const { return shift_ + number; }
  // `end` is past its greatest stored number. Rejected events may have come after that, so `events` counts them too.
  void endJob(std::uint64_t end, std::uint64_t events) { next_ = of(std::max(end, first_ + events)); }

 private:
  std::uint64_t first_ = 0;
  std::uint64_t shift_ = 0;
  std::uint64_t next_ = 0;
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

// Begins the line of a piece's identity that has its first number.
inline constexpr std::string_view pieceLineStart = "source.(piece) = from number ";

bool registerMergedFormat(const MergedFormat& format) noexcept;

}  // namespace detail
}  // namespace penstock

#define PENSTOCK_MERGED_FORMAT(name, provenanceOf, join)    \
  [[maybe_unused]] static const bool penstockMerges##join = \
      ::penstock::detail::registerMergedFormat({name, provenanceOf, join})
