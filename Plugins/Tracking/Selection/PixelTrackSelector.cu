#include <cstring>

#include "CUDACore/Select.cuh"
#include "DataFormats/Tracks.h"
#include "Framework/Module.h"

namespace penstock::tracking {
namespace {

using pixel::Tracks;

class PixelTrackSelector : public Module {
 public:
  void produce(Event& event) const {
    const ConstView<Tracks> tracks = event.get(tracks_);
    const std::uint8_t least = leastQuality();
    std::vector<std::size_t>& rows = event.get(rows_);
    rows.clear();
    for (std::size_t row = 0; row < tracks.size; ++row) {
      if (tracks.quality[row] >= least) rows.push_back(row);
    }
    tracks.forEachColumn(event.create(selected_, rows.size()), [&](const auto* from, auto* to) {
      for (const std::size_t row : rows) std::memcpy(to++, from + row, sizeof *from);
    });
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const DeviceRoom room = batch.get(room_);
    const ConstDeviceView<Tracks> tracks = batch.get(tracks_);
    const auto keeps = [tracks, least = leastQuality()] __device__(std::uint32_t event, std::uint32_t row) {
      return tracks.quality[tracks.begin(event) + row] >= least;
    };
    gpu::selectRows(batch, tracks, batch.create(selected_, room.rows), room, keeps);
  }
#endif

 private:
  std::uint8_t leastQuality() const {
    if (*minQuality_ == "loose") return pixel::looseTrack;
    return *minQuality_ == "duplicate" ? pixel::duplicateTrack : pixel::badTrack;
  }

  Input<Tracks> tracks_{this, "tracks", "The tracks to choose from"};
  Output<Tracks> selected_{this, "tracks", "Those that are good enough, unchanged and in the same order"};
  Parameter<std::string> minQuality_{this, "min_quality", "loose", "The worst quality to keep",
                                     Choices{"bad", "duplicate", "loose"}};
  Room room_{this, "track_room", 1024, "Kept tracks for each event that the device starts with room for"};
  SlotState<std::vector<std::size_t>> rows_{this};
};
PENSTOCK_REGISTER(PixelTrackSelector, "Keeps the tracks of a given quality or better");

}  // namespace
}  // namespace penstock::tracking
