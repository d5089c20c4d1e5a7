#include "Framework/Module.h"
#include "Plugins/Pixel/Digis/Unpack.h"

namespace penstock::pixel {
namespace {

constexpr std::pair<ErrorCode, std::string_view> errorWarnings[] = {
    {channelDisabled, "error 25: a channel is disabled"},
    {fifoNearlyFull, "error 28: a FIFO is nearly full"},
    {timeOut, "error 29: a channel timed out"},
    {moduleTrailerError, "error 30: a module's trailer reports the wrong number of chips"},
    {eventNumberMismatch, "error 31: a channel's event number is not its FED's"},
    {badHeader, "error 32: a header names another FED, or the headers fill the fragment"},
    {badTrailer, "error 33: a trailer lacks its marker, or is missing"},
    {wrongLength, "error 34: a trailer states another length than its fragment's"},
    {invalidLink, "error 35: a word is dropped for its link"},
    {invalidRoc, "error 36: a word is dropped for a chip that the cabling lacks"},
    {addressOutOfRange, "error 37: a word is dropped for its pixel address"},
    {crcError, "error 39: a whole fragment is dropped for a CRC error"},
    {overflow, "error 40: a channel overflowed"},
    {idleReport, "an error word is dropped, as it reports no fault of a connected module"},
    {maskedChip, "a pixel is dropped, as the cabling marks its chip bad or not to be unpacked"},
    {deadPixel, "a pixel is dropped, as the gains mark it dead or noisy"},
    {saturatedCharge, "a pixel's charge is held at the full scale of 65535 electrons"},
    {unlistedFed, "a whole fragment is dropped, as its FED is not among those to unpack"},
    {repeatedFed, "a whole fragment is dropped for a later one of the same FED"}};

// The summary counts warnings, so every job shows these.
void warnOfErrors(const Event& event, const ErrorTally& tally) {
  for (const auto& [code, warning] : errorWarnings) {
    for (std::uint32_t time = 0; time < tally[code - channelDisabled]; ++time) event.warn(warning);
  }
}

class PixelUnpacker : public Module {
 public:
  void produce(Event& event) const {
    const UnpackingTables tables{event.get(feds_), event.get(cabling_).data(), event.get(gainLayout_).data(),
                                 event.get(gainCodes_).data()};
    ErrorTally tally;
    if (!unpack(event.get(words_), event.get(fragments_), tables, event.create(digis_), event.create(errors_), tally)) {
      throw Error(fragmentsDoNotFit_.message());
    }
    warnOfErrors(event, tally);
  }

#if PENSTOCK_WITH_CUDA
  void acquire(Batch& batch) const override {
    const auto words = batch.get(words_);
    const DeviceRoom errorRoom = batch.get(errorRoom_);
    unpack(batch, {words, batch.get(fragments_), batch.get(feds_), batch.get(cabling_), batch.get(gainLayout_),
                   batch.get(gainCodes_), batch.create(digis_, words.room), batch.create(errors_, errorRoom.rows),
                   batch.create(tallies_, batch.oneRowEach()), errorRoom, batch.get(fragmentsDoNotFit_)});
  }

  void produce(CompletedEvent& event) const { warnOfErrors(event, event.get(tallies_).counts[0]); }
#endif

  std::optional<std::uint32_t> preferredBatch() const override { return eventsInBatch; }

 private:
  Input<RawWords> words_{this, "raw", "The event's raw data"};
  Input<Fragments> fragments_{this, "raw", "Where each FED's data lie in it"};
  Conditions<UnpackedFed> feds_{this, "feds", "The FEDs to unpack"};
  Conditions<RocCabling> cabling_{this, "cabling", "The module behind each readout chip"};
  Conditions<GainLayout> gainLayout_{this, "gains", "How the gain codes are laid out and decoded"};
  Conditions<GainCode> gainCodes_{this, "gains", "Gain and pedestal codes"};
  Output<Digis> digis_{this, "digis", "A calibrated pixel for each payload word"};
  Output<DigiErrors> errors_{this, "errors", "What the readout reported, and words that make no sense"};
  PinnedResult<ErrorTallies> tallies_{this, "tallies", "How often each kind of fault occurred"};
  Room errorRoom_{this, "error_room", 256, "Error records for each event to start with on a device; it grows"};
  Failure fragmentsDoNotFit_{this, "the fragments overlap or lie outside the raw words; the source is at fault"};
};
PENSTOCK_REGISTER(PixelUnpacker, "Raw words to calibrated digis and error records");

}  // namespace
}  // namespace penstock::pixel
