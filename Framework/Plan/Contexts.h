#pragma once

#include "Framework/Plan/Plan.h"
#include "Framework/StoredProducts.h"

namespace penstock::detail {

// By product; empty for one that is no collection. `graph` is the plan's.
std::vector<ProductContext> contextsOf(const Plan& plan, const JobGraph& graph);

}  // namespace penstock::detail
