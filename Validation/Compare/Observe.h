#pragma once

#include <functional>

#include "Framework/Event.h"
#include "Framework/Job.h"

namespace penstock::compare {

using Observer = std::function<void(const Event& event, std::span<const AnyView> views)>;
using SkipObserver = std::function<void(const SkippedEvent& event)>;

// Runs what it takes to make the products ("label.output") and none of the job's own outputs. Shows the observer each
// event in the source's order, one at a time. The job's on_error applies only if there is a `skipObserver`.
Summary observe(JobFile job, const std::vector<std::string>& products, const Observer& observer,
                const SkipObserver& skipObserver = nullptr);

}  // namespace penstock::compare
