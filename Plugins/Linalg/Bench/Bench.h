#pragma once

#include <functional>
#include <memory>

#include "CUDACore/Launch.h"
#include "Framework/Command.h"
#include "Plugins/Linalg/Precision.h"

namespace penstock::linalg {

void benchDense(const CommandLine& line, Precision precision);
void benchColumns(const CommandLine& line, Precision precision);

// A flag's number, which must be from 1 to `most`.
std::int64_t countOption(const CommandLine& line, const std::string& name, std::int64_t fallback, std::int64_t most);

// Of what `work` queues on the default stream, after one run to warm up. `prepare` is queued before each, untimed.
double medianSeconds(
    std::int64_t repeats, const std::function<void()>& work, const std::function<void()>& prepare = [] {});

}  // namespace penstock::linalg
