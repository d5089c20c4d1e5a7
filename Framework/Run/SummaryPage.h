#pragma once

#include "Framework/Report.h"
#include "Framework/Summary.h"

namespace penstock::detail {

// The rates of its filters and paths, and the paths' overlaps.
void addDecisions(Report& page, const Summary& summary);
// All that the program prints but the menus.
std::string textWithoutMenus(Summary summary);

}  // namespace penstock::detail
