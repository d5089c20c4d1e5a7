#pragma once

#include "Framework/Report.h"
#include "Plugins/Pixel/Performance/TruthMatching.h"

namespace penstock::pixel::performance {

// One event's hits and vertices, and its loose tracks of four or five hits above 1 GeV, in r-z and in x-y.
std::vector<Plot> displayEvent(const Reconstruction& found, const Matches& matches);

}  // namespace penstock::pixel::performance
