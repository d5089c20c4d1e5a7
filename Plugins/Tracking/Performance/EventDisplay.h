#pragma once

#include "Framework/Report.h"
#include "Plugins/Tracking/Performance/JudgedEvent.h"

namespace penstock::tracking::performance {

// In r-z and in x-y: the vertices, the tracks of four hits or more above 1 GeV, and an even sample of the hits.
std::vector<Plot> displayEvent(const JudgedEvent& event);

}  // namespace penstock::tracking::performance
