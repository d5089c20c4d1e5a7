#include <bitset>

#include "DataFormats/Digis.h"
#include "DataFormats/RawData.h"
#include "DataFormats/Tracks.h"
#include "DataFormats/Vertices.h"
#include "Framework/Module.h"
#include "Framework/OutputFile.h"
#include "Plugins/Pixel/Ranges.h"
#include "Plugins/Pixel/Simulation/ConditionsWriter.h"

namespace penstock::pixel {
namespace {

namespace fs = std::filesystem;

struct EventFiles {
  explicit EventFiles(const fs::path& directory) : folder(directory) {}

  OutputFolder folder;
  OutputFile raw{folder.partialPath() / "raw.bin"};
  OutputFile digiCounts{folder.partialPath() / "digicluster.bin"};
  OutputFile trackCounts{folder.partialPath() / "tracks.bin"};
  OutputFile vertexCounts{folder.partialPath() / "vertices.bin"};
};

void writeWords(OutputFile& file, std::initializer_list<std::size_t> values) {
  for (const std::size_t value : values) {
    const auto word = static_cast<std::uint32_t>(value);
    file.write(std::as_bytes(std::span(&word, 1)));
  }
}

std::size_t modulesWithDigis(ConstView<Digis> digis) {
  if (hasStray(digis)) throw Error(strayDigiCause);
  std::bitset<moduleCount> seen;
  for (const std::uint16_t module : std::span(digis.module, digis.size)) {
    if (module != noModule) seen.set(module);
  }
  return seen.count();
}

class PixelDataFolder : public Sink {
 public:
  void prepare(Setup& setup) override {
    const auto copy = [&](const auto& table) {
      const auto records = setup.get(table);
      return std::vector(records.begin(), records.end());
    };
    if (setup.get(gainLayout_).front().charge != vcalScales) {
      throw UsageError(
          "a data folder cannot hold a charge scale, and its readers assume that of Run 2; use gains in VCal");
    }
    files_ = std::make_unique<EventFiles>(*directory_);
    simulation::writeConditions({copy(feds_), copy(cabling_), setup.get(gainLayout_).front(), copy(gainCodes_),
                                 copy(geometry_), setup.get(beamSpot_).front()},
                                files_->folder.partialPath());
  }

  void consume(const Event& event) override {
    const ConstView<RawWords> words = event.get(words_);
    const ConstView<Fragments> fragments = event.get(fragments_);
    writeWords(files_->raw, {fragments.size});
    for (std::size_t row = 0; row < fragments.size; ++row) {
      if (std::uint64_t{fragments.first_word[row]} + fragments.words[row] > words.size) {
        throw Error("a fragment lies outside the raw words; the input is damaged");
      }
      const auto bytes = std::as_bytes(std::span(words.word + fragments.first_word[row], fragments.words[row]));
      writeWords(files_->raw, {fragments.fed[row], bytes.size()});
      files_->raw.write(bytes);
    }
    const ConstView<Digis> digis = event.get(digis_);
    writeWords(files_->digiCounts, {modulesWithDigis(digis), digis.size, event.get(hits_).size});
    writeWords(files_->trackCounts, {event.get(tracks_).size});
    writeWords(files_->vertexCounts, {event.get(vertices_).size});
  }

  void finish(Results& results) override {
    files_->folder.commit();
    results.add("directory", files_->folder.path().string());
  }

  bool blocks() const override { return true; }

 private:
  Parameter<fs::path> directory_{this, "directory", required, "The folder to write; it must be new or empty"};
  Input<RawWords> words_{this, "raw", "The FED words to store"};
  Input<Fragments> fragments_{this, "raw", "Their fragments"};
  Input<Digis> digis_{this, "digis", "For the reference counts"};
  Input<Hits> hits_{this, "hits", "For the reference counts"};
  Input<Tracks> tracks_{this, "tracks", "For the reference counts"};
  Input<Vertices> vertices_{this, "vertices", "For the reference counts"};
  Conditions<UnpackedFed> feds_{this, "feds", "For fedIds.bin"};
  Conditions<RocCabling> cabling_{this, "cabling", "For cablingMap.bin"};
  Conditions<GainLayout> gainLayout_{this, "gain_layout", "For gain.bin"};
  Conditions<GainCode> gainCodes_{this, "gain_codes", "For gain.bin"};
  Conditions<ModuleGeometry> geometry_{this, "geometry", "For cpefast.bin"};
  Conditions<BeamSpot> beamSpot_{this, "beam_spot", "For beamspot.bin"};
  std::unique_ptr<EventFiles> files_;
};

PENSTOCK_REGISTER(PixelDataFolder, "Writes raw events, conditions and reference counts as a Patatrack data folder");

}  // namespace
}  // namespace penstock::pixel
