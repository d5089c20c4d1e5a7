#include <cstring>

#include "Framework/Module.h"
#include "Plugins/Pixel/Selection/SelectTracks.h"

namespace penstock::pixel {
namespace {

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
    selectTracks(batch, {batch.get(tracks_), leastQuality(), batch.create(selected_, room.rows), room});
  }
#endif

 private:
  std::uint8_t leastQuality() const {
    if (*minQuality_ == "loose") return looseTrack;
    return *minQuality_ == "duplicate" ? duplicateTrack : badTrack;
  }

  Input<Tracks> tracks_{this, "tracks", "The tracks to choose from"};
  Output<Tracks> selected_{this, "tracks", "Those that are good enough, unchanged and in the same order"};
  Parameter<std::string> minQuality_{this, "min_quality", "loose", "The worst quality to keep",
                                     Choices{"bad", "duplicate", "loose"}};
  Room room_{this, "track_room", 2048, "Kept tracks for each event that the device starts with room for"};
  SlotState<std::vector<std::size_t>> rows_{this};
};
PENSTOCK_REGISTER(PixelTrackSelector, "Keeps the tracks of a given quality or better");

}  // namespace
}  // namespace penstock::pixel
