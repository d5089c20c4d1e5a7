#include <fmt/format.h>

#include <limits>
#include <optional>

#include "Framework/Module.h"
#include "Framework/OutputFile.h"
#include "Plugins/Pixel/Raw/FrdFile.h"

namespace penstock::pixel {
namespace {

// The file header is optional. Without one the file is only ever added to, and shards join end to end.
class PixelFrdOutput : public Sink {
 public:
  void prepare(Setup& /*setup*/) override { file_.emplace(*path_); }

  void consume(const Event& event) override {
    const ConstView<RawHeader> named = event.get(header_);
    if (named.size != 1) throw Error(fmt::format("the event has {} headers, and needs one", named.size));
    if (named.event_number[0] > std::numeric_limits<std::uint32_t>::max()) {
      throw Error(fmt::format("the event number {} does not fit in the 32 bits that FRD has", named.event_number[0]));
    }
    gatherPayload(event.get(words_), event.get(fragments_));
    const FrdEventHeader header{FrdEventHeader::latestVersion,
                                named.flags[0],
                                *run_ != 0 ? *run_ : named.run[0],
                                *block_ != 0 ? *block_ : named.luminosity_block[0],
                                static_cast<std::uint32_t>(named.event_number[0]),
                                static_cast<std::uint32_t>(std::span(payload_).size_bytes()),
                                frdChecksumOf(payload_)};
    file_->write(std::as_bytes(std::span(&header, 1)));
    file_->write(std::as_bytes(std::span(payload_)));
  }

  void finish(Results& results) override {
    file_->commit();
    results.add("file", file_->path().string());
  }

  bool blocks() const override { return true; }

 private:
  void gatherPayload(ConstView<RawWords> words, ConstView<Fragments> fragments) {
    payload_.clear();
    for (std::size_t row = 0; row < fragments.size; ++row) {
      const std::uint32_t length = fragments.words[row];
      if (length == 0) continue;
      const bool isInside = std::uint64_t{fragments.first_word[row]} + length <= words.size;
      const std::uint32_t* first = words.word + (isInside ? fragments.first_word[row] : 0);
      if (!isInside || length < 4 || fedInHeader(first) != fragments.fed[row] ||
          wordsInTrailer(first + length) != length) {
        throw Error(
            fmt::format("the header and trailer of FED {} do not give its id and length, and FRD has no other "
                        "place for them; leave this event out",
                        fragments.fed[row]));
      }
      if ((payload_.size() + length) * sizeof(std::uint32_t) > mostEventBytes) throw Error("the event is over 1 GiB");
      payload_.insert(payload_.end(), first, first + length);
    }
  }

  Parameter<std::filesystem::path> path_{this, "path", required, "The file to write"};
  Parameter<std::uint32_t> run_{this, "run", 0, "The run to give every event; 0 keeps each one's own"};
  Parameter<std::uint32_t> block_{this, "luminosity_block", 0, "The same for the luminosity block"};
  Input<RawWords> words_{this, "raw", "The FED words to store"};
  Input<Fragments> fragments_{this, "raw", "Their fragments"};
  Input<RawHeader> header_{this, "raw", "The event's numbers"};
  std::optional<OutputFile> file_;
  std::vector<std::uint32_t> payload_;
};
PENSTOCK_REGISTER(PixelFrdOutput, "Writes raw events as a raw file of CMS (FRD, version 6)");

}  // namespace
}  // namespace penstock::pixel
