#pragma once

#include <string>

#include "Framework/Report.h"
#include "Validation/Bench/Scan.h"

namespace penstock::bench {

// These leave out the settings that failed, and need one that did not.
// The table, the best setting, and its ratio to the best peer.
std::string scanText(const ScanResult& result);
std::string scanCsv(const ScanResult& result);
Plot scanPlot(const ScanResult& result, const std::string& title);

}  // namespace penstock::bench
