#pragma once

#include "Framework/Batch.h"
#include "Plugins/Tracking/Vertices/Formulas.h"

namespace penstock::tracking {

// Queues the kernels. `vertices` has the rows of `room`, and `links` shares the offsets of `tracks`.
// For Tracks and TrackFits.
template <class Fitted>
void queueVertexFinding(Stream& stream, const ConstDeviceView<Fitted>& tracks, const VertexCuts& cuts, DeviceRoom room,
                        const DeviceView<Vertices>& vertices, const DeviceView<TrackLinks>& links);

}  // namespace penstock::tracking
