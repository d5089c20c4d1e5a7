#pragma once

#include "Framework/Plan/Plan.h"

namespace penstock::detail {

// Gives each collection of the plan's graph its context.
void addContexts(const Plan& plan, JobGraph& graph);

}  // namespace penstock::detail
