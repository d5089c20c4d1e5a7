#pragma once

#include <functional>
#include <memory>

#include "CUDACore/Launch.h"
#include "Framework/Command.h"
#include "Plugins/Linalg/Precision.h"

namespace penstock::linalg {

void benchDense(const CommandLine& line, Precision precision);
void benchColumns(const CommandLine& line, Precision precision);

// Of what `work` queues on the default stream, after one run to warm up. `prepare` is queued before each, untimed.
double medianSeconds(
    std::int64_t repeats, const std::function<void()>& work, const std::function<void()>& prepare = [] {});

}  // namespace penstock::linalg
