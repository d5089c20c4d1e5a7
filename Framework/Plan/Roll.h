#pragma once

#include "Framework/Plan/Plan.h"

namespace penstock::detail {

// From the key `roll` of an output. Nothing if it is absent or at fault.
std::optional<Roll> readRoll(const Node& output, FaultList& faults);

}  // namespace penstock::detail
