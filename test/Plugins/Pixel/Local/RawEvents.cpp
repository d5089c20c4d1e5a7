#include "test/Plugins/Pixel/Local/RawEvents.h"

#include "Plugins/Pixel/Simulation/Readout.h"

namespace penstock::test::local {
namespace {

using namespace pixel;

const std::vector<RawEvent>* givenEvents = nullptr;
const DetectorConditions* givenConditions = nullptr;

class GivenRawEvents : public Source {
 public:
  void prepare(Setup& setup) override { conditions_.publish(setup, *givenConditions); }
  std::uint64_t size() const override { return givenEvents->size(); }

  void produce(Event& event) const override {
    auto& words = event.create(words_);
    auto& fragments = event.create(fragments_);
    for (const Fragment& fragment : (*givenEvents)[event.number()]) {
      const std::size_t row = fragments.append();
      fragments.fed[row] = static_cast<std::uint16_t>(fragment.fed);
      fragments.first_word[row] = static_cast<std::uint32_t>(words.size);
      fragments.words[row] = static_cast<std::uint32_t>(fragment.words.size());
      words.resize(words.size + fragment.words.size());
      std::ranges::copy(fragment.words, words.word + fragments.first_word[row]);
    }
  }

 private:
  Output<RawWords> words_{this, "words", ""};
  Output<Fragments> fragments_{this, "fragments", ""};
  ConditionsOutputs conditions_{this};
};
PENSTOCK_REGISTER(GivenRawEvents, "The test's events");

const DetectorConditions& idealConditions() {
  static const DetectorConditions conditions = simulation::Readout(simulation::IdealGeometry()).conditions();
  return conditions;
}

// The cabling entry of a module's ROC, less one.
std::uint32_t entryOf(std::uint32_t module, std::uint32_t position) {
  static const auto entries = [] {
    std::vector<std::uint32_t> byRoc(std::size_t{moduleCount} * rocsPerModule);
    for (std::uint32_t entry = 1; entry < cablingEntries; ++entry) {
      const RocCabling& roc = idealConditions().cabling[entry];
      if (!roc.skipped) byRoc[roc.module * rocsPerModule + roc.position] = entry - 1;
    }
    return byRoc;
  }();
  return entries[module * rocsPerModule + position];
}

}  // namespace

DetectorConditions plainConditions() {
  DetectorConditions conditions = idealConditions();
  conditions.gainLayout.gainMinimum = 0;
  conditions.gainLayout.gainStep = 1;
  conditions.gainLayout.pedestalMinimum = 0;
  conditions.gainLayout.pedestalStep = 1;
  std::ranges::fill(conditions.gainCodes, GainCode{2, 0});
  return conditions;
}

std::uint32_t plainCharge(const Pixel& pixel) {
  const auto adc = static_cast<int>(pixel.adc);
  return std::max(100, pixel.module < 96 ? 100 * adc - 670 : 94 * adc - 60);
}

std::uint32_t fedOf(std::uint32_t module) { return firstFed + entryOf(module, 0) / 384; }

std::uint32_t wordOf(const Pixel& pixel) {
  const std::uint32_t detectorId = idealConditions().cabling[entryOf(pixel.module, 0) + 1].detectorId;
  const bool upright = pixel.module < 96 || (pixel.module < 1184 && (detectorId >> 2 & 1023) >= 5);
  const bool upper = pixel.row >= 80;
  const std::uint32_t along = upper ? pixel.column : 415 - pixel.column;
  const std::uint32_t entry = entryOf(pixel.module, along / 52 + (upper == upright ? 0 : 8));
  const std::uint32_t row = upper ? 159 - pixel.row : pixel.row;
  const std::uint32_t column = along % 52;
  const std::uint32_t address = pixel.module < 96 ? column << 7 | row : column / 2 << 8 | (2 * (80 - row) + column % 2);
  return (entry / 8 % 48 + 1) << 26 | (entry % 8 + 1) << 21 | address << 8 | pixel.adc;
}

Fragment framed(std::uint32_t fed, const Words& payload) {
  Words words{fed << 8, 0x50000000};
  words.insert(words.end(), payload.begin(), payload.end());
  words.resize((words.size() + 1) / 2 * 2);
  words.insert(words.end(), {0, 0xA0000000 | static_cast<std::uint32_t>(words.size() / 2 + 1)});
  return {fed, words};
}

RawEvent eventOf(const std::vector<Pixel>& pixels) {
  std::map<std::uint32_t, Words> payloads;
  for (const Pixel& pixel : pixels) payloads[fedOf(pixel.module)].push_back(wordOf(pixel));
  RawEvent event;
  for (const auto& [fed, payload] : payloads) event.push_back(framed(fed, payload));
  return event;
}

std::map<std::string, std::uint64_t> warningsOf(const Collected& run) {
  std::map<std::string, std::uint64_t> counts;
  for (const Summary::Warning& warning : run.summary.warnings) counts[warning.message] += warning.count;
  return counts;
}

Collected reconstruct(const std::vector<RawEvent>& events, const DetectorConditions& conditions) {
  givenEvents = &events;
  givenConditions = &conditions;
  const JobFile job = JobFile::parse(R"(
    source = {type = "GivenRawEvents"}
    modules.digis = {type = "PixelUnpacker", raw = "source", error_room = 1}
    modules.clusters = {type = "PixelClusterizer", digis = "digis", cluster_room = 1}
    modules.hits = {type = "PixelHitFinder", clusters = "clusters"}
  )",
                                     "raw to hits");
  const std::vector<std::string> keep{"digis", "clusters", "hits"};
  Collected reference = collect(job, keep, {"process.backend=cpu", "process.memory_debug=poison"});
  if (!EachBackend::isOnGpu()) return reference;
  for (const auto& [batch, debug] : {std::pair("1", "off"), std::pair("3", "separate"), std::pair("32", "poison")}) {
    const Collected onGpu = collect(job, keep,
                                    {"process.backend=cuda", "process.streams=1", std::string("process.batch=") + batch,
                                     std::string("process.memory_debug=") + debug});
    EXPECT_EQ(firstDifference(reference, onGpu), "") << "batch " << batch;
    EXPECT_EQ(warningsOf(reference), warningsOf(onGpu)) << "batch " << batch;
  }
  return reference;
}

}  // namespace penstock::test::local
