#pragma once

#include <functional>

#include "Framework/Event.h"
#include "Framework/Job.h"

namespace penstock::compare {

using Observer = std::function<void(std::uint64_t event, std::span<const AnyView> views)>;

// Runs what it takes to make the products ("label.output") and none of the job's own outputs. Shows the observer each
// event in the source's order, one at a time.
Summary observe(JobFile job, const std::vector<std::string>& products, const Observer& observer);

}  // namespace penstock::compare
