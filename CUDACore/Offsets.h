#pragma once

#include "CUDACore/Launch.h"

namespace penstock::gpu {

// Turns a count for each event into `offsets`, events() + 1 of them, and claims their total from `room`.
void offsetsFromCounts(const Stream& stream, const std::uint32_t* counts, std::uint32_t* offsets, DeviceRoom room);

}  // namespace penstock::gpu
