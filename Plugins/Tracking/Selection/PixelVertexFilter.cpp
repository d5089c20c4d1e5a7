#include "Framework/Module.h"
#include "Plugins/Tracking/Selection/VertexCut.h"

namespace penstock::tracking {
namespace {

class PixelVertexFilter : public Module {
 public:
  void produce(Event& event) const {
    if (!LeadingVertexCut::canJudge(event.get(vertices_))) throw Error(noLeader_.message());
    event.create(decision_, 1).accept[0] = cut().accepts(event.get(vertices_));
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    decideByVertex(batch, batch.get(vertices_), cut(), batch.create(decision_, batch.oneRowEach()),
                   batch.get(noLeader_));
  }
#endif

 private:
  LeadingVertexCut cut() const { return {*minSumPt2_, *minTracks_, *maxZ_}; }

  Input<Vertices> vertices_{this, "vertices", "The vertices; the one with the greatest sum_pt2 decides"};
  Output<Decision> decision_{this, "decision", "Whether that vertex exists and passes every cut"};
  Parameter<float> minSumPt2_{this, "min_sum_pt2", 0, "Least sum of its tracks' squared pT, GeV^2", Range{0, 1e30}};
  Parameter<std::int32_t> minTracks_{this, "min_tracks", 1, "Least number of its tracks", Range{1, 1e9}};
  Parameter<float> maxZ_{this, "max_z", 1000, "Greatest distance from the beam spot along z, cm", Range{0, 1e4}};
  Failure noLeader_{this, "the last row of by_sum_pt2 names no vertex; the input is damaged"};
};
PENSTOCK_REGISTER(PixelVertexFilter, "A filter that keeps events by their leading vertex");

}  // namespace
}  // namespace penstock::tracking
