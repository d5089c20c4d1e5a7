#include "Framework/Module.h"
#include "Plugins/Pixel/Digis/Unpack.h"

namespace penstock::pixel {
namespace {

class PixelUnpacker : public Module {
 public:
  void produce(Event& event) const {
    const UnpackingTables tables{event.get(feds_), event.get(cabling_).data(), event.get(gainLayout_).data(),
                                 event.get(gainCodes_).data()};
    if (!unpack(event.get(words_), event.get(fragments_), tables, event.create(digis_), event.create(errors_))) {
      throw Error(fragmentsDoNotFit_.message());
    }
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto words = batch.get(words_);
    const DeviceRoom errorRoom = batch.get(errorRoom_);
    unpack(batch, {words, batch.get(fragments_), batch.get(feds_), batch.get(cabling_), batch.get(gainLayout_),
                   batch.get(gainCodes_), batch.create(digis_, words.room), batch.create(errors_, errorRoom.rows),
                   errorRoom, batch.get(fragmentsDoNotFit_)});
  }
#endif

  std::optional<std::uint32_t> preferredBatch() const override { return 8; }

 private:
  Input<RawWords> words_{this, "raw", "The event's raw data"};
  Input<Fragments> fragments_{this, "raw", "Where each FED's data lie in it"};
  Conditions<UnpackedFed> feds_{this, "feds", "The FEDs to unpack"};
  Conditions<RocCabling> cabling_{this, "cabling", "The module behind each readout chip"};
  Conditions<GainLayout> gainLayout_{this, "gains", "How the gain codes are laid out and decoded"};
  Conditions<GainCode> gainCodes_{this, "gains", "Gain and pedestal codes"};
  Output<Digis> digis_{this, "digis", "A calibrated pixel for each payload word"};
  Output<DigiErrors> errors_{this, "errors", "What the readout reported, and words that make no sense"};
  Room errorRoom_{this, "error_room", 256, "Error records for each event to start with on a device; it grows"};
  Failure fragmentsDoNotFit_{this, "the fragments overlap or lie outside the raw words; the source is at fault"};
};
PENSTOCK_REGISTER(PixelUnpacker, "Raw words to calibrated digis and error records");

}  // namespace
}  // namespace penstock::pixel
