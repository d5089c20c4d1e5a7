#include "CUDACore/Select.cuh"
#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"
#include "Framework/Module.h"

namespace penstock::my_name_plugin {

// One event's inputs and the cut on them, written once for the CPU and the GPU.
struct PrimaryCut {
  ConstView<pixel::Hits> hits;
  ConstView<pixel::Tracks> tracks;
  ConstView<pixel::Vertices> vertices;
  ConstView<pixel::TrackLinks> links;
  float maxRadius;

  PENSTOCK_HOST_DEVICE bool keeps(std::size_t track) const {
    if (vertices.size == 0 || links.vertex[track] != vertices.by_sum_pt2[vertices.size - 1]) return false;
    return hits.r[tracks.hits[track][0]] <= maxRadius;
  }
};

struct MyName : Module {
  Input<pixel::Hits> hits{this, "hits", "The hits that the tracks were made of"};
  Input<pixel::Tracks> tracks{this, "tracks", "The tracks to choose from"};
  Input<pixel::Vertices> vertices{this, "vertices", "The vertices of those tracks"};
  Input<pixel::TrackLinks> links{this, "vertices", "Each track's vertex"};
  Output<pixel::Tracks> selected{this, "tracks", "Those of the primary vertex that start near the beam"};
  Parameter<float> maxRadius{this, "max_radius", 4, "How far out a track's first hit may be, in cm"};
  Room room{this, "track_room", 64, "Kept tracks for each event that the GPU starts with room for; it grows"};

  void produce(Event& event) const {
    const PrimaryCut cut{event.get(hits), event.get(tracks), event.get(vertices), event.get(links), *maxRadius};
    auto& out = event.create(selected);
    for (std::size_t track = 0; track < cut.tracks.size; ++track) {
      if (cut.keeps(track)) copyRow(out, out.append(), cut.tracks, track);
    }
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto allHits = batch.get(hits);
    const auto allTracks = batch.get(tracks);
    const auto allVertices = batch.get(vertices);
    const auto allLinks = batch.get(links);
    const auto keeps = [=, radius = *maxRadius] __device__(unsigned event, unsigned track) {
      return PrimaryCut{allHits.event(event), allTracks.event(event), allVertices.event(event), allLinks.event(event),
                        radius}
          .keeps(track);
    };
    const DeviceRoom rows = batch.get(room);
    gpu::selectRows(batch, allTracks, batch.create(selected, rows.rows), rows, keeps);
  }
#endif
};
PENSTOCK_REGISTER(MyName, "Keeps the primary vertex's tracks that start near the beam");

}  // namespace penstock::my_name_plugin
