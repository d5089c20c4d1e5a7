#include "Plugins/Pixel/Simulation/Readout.h"

#include <algorithm>
#include <cmath>

#include "Framework/Random.h"

namespace penstock::pixel::simulation {
namespace {

constexpr std::uint32_t fedsInUse = 108;
constexpr std::uint32_t gainBlocks = moduleRows / rocRows;
constexpr std::uint32_t framingWords = 4;  // a 64-bit header and trailer

// The busier a layer is, the more links its modules have.
std::uint32_t rocsOnLinkIn(std::uint32_t layer) { return std::min(2U << layer, rocsPerLink); }

void writeFraming(std::span<std::uint32_t> fragment, std::uint32_t fed, std::uint64_t eventNumber) {
  constexpr std::uint32_t physicsTrigger = 1;
  constexpr std::uint32_t triggerNumbers = 1U << 24U;
  fragment[0] = fed << 8U;
  fragment[1] = 0x5U << 28U | physicsTrigger << 24U | static_cast<std::uint32_t>((eventNumber + 1) % triggerNumbers);
  fragment[fragment.size() - 2] = 0;
  fragment.back() = 0xAU << 28U | static_cast<std::uint32_t>(fragment.size() / 2);
}

}  // namespace

Readout::Readout(const IdealGeometry& geometry) {
  conditions_.geometry = geometry.modules;
  connectModules(geometry);
  drawGains();
}

// Modules are dealt out to the FEDs in turn: that evens the load, and the words do not arrive sorted by module.
void Readout::connectModules(const IdealGeometry& geometry) {
  for (std::uint32_t fed = 0; fed < fedsInUse; ++fed) conditions_.feds.push_back({firstFed + fed});
  conditions_.cabling.resize(cablingEntries);
  std::vector<std::uint32_t> nextLink(fedsInUse, 1);
  for (std::uint32_t module = 0; module < moduleCount; ++module) {
    const std::uint32_t layer = layerOf(module);
    const std::uint32_t fed = module % fedsInUse;
    const bool mirrored = layer >= barrelLayerCount || (layer > 0 && geometry.modules[module].centre[2] < 0);
    const Connection connection{fed, nextLink[fed], rocsOnLinkIn(layer), layer == 0, mirrored};
    connections_.push_back(connection);
    nextLink[fed] += rocsPerModule / connection.rocsOnLink;
    for (std::uint32_t chip = 0; chip < rocsPerModule; ++chip) {
      const std::uint32_t link = connection.firstLink + chip / connection.rocsOnLink;
      conditions_.cabling[cablingEntry(firstFed + fed, link, chip % connection.rocsOnLink + 1)] = {
          geometry.detectorIds[module], static_cast<std::uint16_t>(module), static_cast<std::uint8_t>(chip), false};
    }
  }
}

// Gains from 2.5 to 3.5 and pedestals from 10 to 30, so that a pixel saturates at about 33,000 electrons.
void Readout::drawGains() {
  constexpr std::uint32_t codesInUse = 101;
  constexpr std::uint32_t codesPerModule = moduleColumns * gainBlocks;
  GainLayout& layout = conditions_.gainLayout;
  layout.pedestalMinimum = 10;
  layout.pedestalStep = 0.2F;
  layout.gainMinimum = 2.5F;
  layout.gainStep = 0.01F;
  layout.charge = vcalScales;
  layout.rowsPerBlock = rocRows;
  layout.deadCode = 255;
  layout.noisyCode = 254;
  for (std::uint32_t module = 0; module < moduleCount; ++module) {
    layout.modules[module] = {module * codesPerModule, gainBlocks};
  }
  Random random(0, Source::endless);  // a stream that no event has
  conditions_.gainCodes.resize(std::size_t{moduleCount} * codesPerModule);
  for (GainCode& code : conditions_.gainCodes) {
    const std::uint32_t both = random.below(codesInUse * codesInUse);
    code = {static_cast<std::uint8_t>(both / codesInUse), static_cast<std::uint8_t>(both % codesInUse)};
  }
}

std::uint32_t Readout::encodeAddress(const PixelCharge& pixel) const {
  const Connection& connection = connections_[pixel.module];
  std::uint32_t row = connection.mirrored ? pixel.row : moduleRows - 1 - pixel.row;
  std::uint32_t column = connection.mirrored ? moduleColumns - 1 - pixel.column : pixel.column;
  if (row >= rocRows) {  // the second line of chips runs back the other way
    row = moduleRows - 1 - row;
    column = 2 * moduleColumns - 1 - column;
  }
  const std::uint32_t chip = column / rocColumns;
  column %= rocColumns;
  const std::uint32_t onChip =
      connection.firstLayer ? column << 7U | row : (column / 2) << 8U | (2 * (rocRows - row) + column % 2);
  const std::uint32_t link = connection.firstLink + chip / connection.rocsOnLink;
  return link << 26U | (chip % connection.rocsOnLink + 1) << 21U | onChip << 8U;
}

std::uint32_t Readout::encodeCharge(const PixelCharge& pixel) const {
  const GainLayout& layout = conditions_.gainLayout;
  const GainCode code =
      conditions_.gainCodes[layout.modules[pixel.module].firstCode + pixel.column * gainBlocks + pixel.row / rocRows];
  const float gain = layout.gainMinimum + layout.gainStep * static_cast<float>(code.gain);
  const float pedestal = layout.pedestalMinimum + layout.pedestalStep * static_cast<float>(code.pedestal);
  const ChargeScale charge = layout.charge.of(pixel.module);
  const float calibrationUnits = (pixel.electrons - charge.offset) / charge.scale;
  return static_cast<std::uint32_t>(std::lround(std::min(calibrationUnits / gain + pedestal, 255.0F)));
}

RawEvent Readout::pack(std::span<const PixelCharge> pixels, std::uint64_t eventNumber) const {
  struct Word {
    std::uint32_t bits;
    std::int32_t crossing;
  };
  std::vector<std::vector<Word>> payloads(fedsInUse);
  for (std::vector<Word>& payload : payloads) payload.reserve(2 * pixels.size() / fedsInUse);
  for (const PixelCharge& pixel : pixels) {
    payloads[connections_[pixel.module].fed].push_back({encodeAddress(pixel) | encodeCharge(pixel), pixel.crossing});
  }
  std::size_t digis = 0;
  for (std::vector<Word>& payload : payloads) {
    std::ranges::sort(payload, {}, &Word::bits);
    if (payload.size() % 2 != 0) payload.push_back({0, noRow});
    digis += payload.size();
  }

  RawEvent raw{Buffer<RawWords>(digis + std::size_t{fedsInUse} * framingWords), Buffer<Fragments>(fedsInUse),
               Buffer<DigiOrigins>(digis)};
  std::size_t firstWord = 0;
  std::size_t digi = 0;
  for (std::uint32_t fed = 0; fed < fedsInUse; ++fed) {
    const std::span fragment(raw.words.word + firstWord, payloads[fed].size() + framingWords);
    writeFraming(fragment, firstFed + fed, eventNumber);
    std::size_t next = framingWords / 2;
    for (const Word& word : payloads[fed]) {
      fragment[next++] = word.bits;
      raw.origins.crossing[digi++] = word.crossing;
    }
    raw.fragments.fed[fed] = static_cast<std::uint16_t>(firstFed + fed);
    raw.fragments.first_word[fed] = static_cast<std::uint32_t>(firstWord);
    raw.fragments.words[fed] = static_cast<std::uint32_t>(fragment.size());
    firstWord += fragment.size();
  }
  return raw;
}

}  // namespace penstock::pixel::simulation
