#pragma once

#include "Framework/Batch.h"
#include "Plugins/Pixel/Vertices/Formulas.h"

namespace penstock::pixel {

// Queues two kernels. `vertices` has the rows of `room`, and `links` shares the offsets of `tracks`.
void queueVertexFinding(Stream& stream, const ConstDeviceView<Tracks>& tracks, const VertexCuts& cuts, DeviceRoom room,
                        const DeviceView<Vertices>& vertices, const DeviceView<TrackLinks>& links);

}  // namespace penstock::pixel
