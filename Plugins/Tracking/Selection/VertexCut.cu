#include "CUDACore/Launch.h"
#include "Plugins/Tracking/Selection/VertexCut.h"

namespace penstock::tracking {

void decideByVertex(const Stream& stream, const ConstDeviceView<Vertices>& vertices, LeadingVertexCut cut,
                    const DeviceView<Decision>& decisions, DeviceFailure noLeader) {
  gpu::forEachRow(stream, decisions, [=] __device__(std::uint32_t event) {
    const bool canJudge = LeadingVertexCut::canJudge(vertices.event(event));
    decisions.accept[event] = canJudge ? cut.accepts(vertices.event(event)) : 0;
    if (!canJudge) noLeader.raise(event);
  });
}

}  // namespace penstock::tracking
