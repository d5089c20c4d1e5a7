#pragma once

// From a menu's counts to the figures that people read, each with one standard deviation.

#include "Framework/Summary.h"

namespace penstock::detail {

// Its error is half the width of Wilson's interval, which is not zero for none or all.
Measurement shareOf(std::uint64_t count, std::uint64_t total);
Measurement perSecond(std::uint64_t count, double seconds);
// Seconds for each event of the job.
Measurement costOf(const Summary::Menu& menu, const Summary::Path& path);
// The events that both paths accept.
std::uint64_t overlapOf(const Summary::Menu& menu, std::size_t path, std::size_t other);

// "12.3 +- 0.4", to the error's second digit.
std::string withError(Measurement figure, double scale = 1);

// "Menu 'hlt': 57 of 1000 events pass a path, ..."
std::string describeMenu(const Summary::Menu& menu, double seconds);
// A heading, and a row for each path.
std::vector<std::vector<std::string>> tableOfPaths(const Summary::Menu& menu, double seconds);

}  // namespace penstock::detail
