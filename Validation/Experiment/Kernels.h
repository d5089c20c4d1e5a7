#pragma once

// Tables by kernel, from traces and from Nsight Compute.

#include <array>
#include <filesystem>

#include "Validation/Bench/Table.h"

namespace penstock::experiment {

struct KernelTable {
  bench::Table table;
  std::vector<std::string> omissions;  // what the traces say that they lack
};

// From the baseline's and the modified arm's files of --trace. The kernel that took longest comes first.
KernelTable kernelTable(const std::array<std::filesystem::path, 2>& traces);

// From their CSV of `ncu --csv --page details`: the mean of each metric over a kernel's launches.
bench::Table metricTable(const std::array<std::filesystem::path, 2>& files);

// Such as "+5.00%", for 1.05.
std::string percentChange(double ratio);

}  // namespace penstock::experiment
