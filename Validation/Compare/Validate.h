#pragma once

// The comparisons of `penstock validate`. Each throws Error if it finds nothing to compare.

#include "Validation/Compare/Findings.h"

namespace penstock::compare {

struct Variants {
  std::string module;
  std::string reference;
  std::string candidate;

  // "LABEL=A,B". Throws UsageError.
  static Variants parse(const std::string& text);
};

// The job's device against the CPU or, with `variants`, one kernel variant against another.
Findings compareArms(const JobFile& job, Mode mode, const std::optional<Variants>& variants = std::nullopt);

// The job against itself, over varied threads, streams and batches. Stops at the first event that differs.
Findings compareRuns(const JobFile& job, unsigned runs);

// The job against the collections and events that an HDF5 file has in common with it.
Findings compareWithFile(const JobFile& job, const std::string& path);

// What they share.
void requireDevice(const JobGraph& graph);
void requireObjects(const Findings& findings);
// Gives each difference the command that runs its event, or else `events`, again: with these flags, and the settings
// that the job took from its command line.
void addRepeatCommands(Findings& findings, const JobFile& job, std::vector<std::string> flags,
                       const std::string& events = "");

}  // namespace penstock::compare
