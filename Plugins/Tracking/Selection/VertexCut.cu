#include "CUDACore/Launch.h"
#include "Plugins/Tracking/Selection/VertexCut.h"

namespace penstock::tracking {

void decideByVertex(const Stream& stream, const ConstDeviceView<Vertices>& vertices, LeadingVertexCut cut,
                    const DeviceView<Decision>& decisions) {
  gpu::forEachRow(stream, decisions, [=] __device__(std::uint32_t event) {
    decisions.accept[event] = cut.accepts(vertices.event(event));
  });
}

}  // namespace penstock::tracking
