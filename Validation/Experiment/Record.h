#pragma once

#include <map>

#include "Validation/Bench/Table.h"
#include "Validation/Experiment/ExperimentFile.h"

namespace penstock::experiment {

// What an arm was when it ran, by name: "commit", "dirty files", "process.batch", "$CUDA_MODULE_LOADING", ...
using Facts = std::map<std::string, std::string>;

// "host", "gpu" and "driver".
Facts machineFacts();
Facts factsOf(const Arm& arm, const Facts& machine, const std::filesystem::path& results);
// Changes with the content of whatever the arm's results depend on.
std::string fingerprintOf(const Arm& arm, const Facts& machine, const std::filesystem::path& results);

// A row for each fact, with its value in both arms.
bench::Table sideBySide(const std::array<Facts, 2>& facts);
// Each as "name: baseline -> modified".
Texts differences(const std::array<Facts, 2>& facts);

}  // namespace penstock::experiment
