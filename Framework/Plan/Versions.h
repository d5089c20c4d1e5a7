#pragma once

// The versions that a job file gives to a [conditions.LABEL], each as a section [conditions.LABEL.NAME].

#include "Framework/Plan/Plan.h"

namespace penstock::detail {

bool isVersionSection(const Section& section);

// Each version's section comes out with the keys of the main one added.
std::vector<NamedVersion> readVersions(const JobFile& job, const Section& main, FaultList& faults);

// "1:0-1:99", "7", "3-5" or "2:100-": from one RUN or RUN:EVENT to another, both included. Throws UsageError.
Interval parseInterval(std::string_view text);

// Two of the intervals that share an event, if there are any.
std::optional<std::pair<std::size_t, std::size_t>> findOverlap(std::span<const Interval> intervals);

}  // namespace penstock::detail
