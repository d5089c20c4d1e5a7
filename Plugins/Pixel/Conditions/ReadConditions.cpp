// The layouts are in docs/tracking/pixel-data.md.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "Plugins/Pixel/Conditions/DetectorConditions.h"
#include "Plugins/Pixel/Digis/Formulas.h"
#include "Plugins/Pixel/InputFile.h"

namespace penstock::pixel {
namespace {

// Its start is read once, since a system call for each of its many small numbers would take most of a short job.
class ConditionsFile : public InputFile {
 public:
  explicit ConditionsFile(const std::filesystem::path& path, std::uint64_t heldBytes = 0)
      : InputFile(path), start_(readArray<std::byte>(0, std::min(size(), heldBytes), "its start")) {}

  template <class T>
  T read(std::uint64_t offset, std::string_view what) const {
    if (offset + sizeof(T) > start_.size()) return InputFile::read<T>(offset, what);
    T value;
    std::memcpy(&value, &start_[offset], sizeof value);
    return value;
  }

 private:
  std::vector<std::byte> start_;
};

// Bounds far beyond any real value keep every later conversion to an integer defined.
float readBounded(const ConditionsFile& file, std::uint64_t offset, std::string_view what, float bound) {
  const auto value = file.read<float>(offset, what);
  if (!(std::abs(value) <= bound)) {
    file.fail(offset, fmt::format("expected {} between -{} and {}, not {}", what, bound, bound, value));
  }
  return value;
}

float readLength(const ConditionsFile& file, std::uint64_t offset, std::string_view what) {
  constexpr float longest = 1e4F;
  return readBounded(file, offset, what, longest);
}

// A length that formulas divide by.
float readDivisor(const ConditionsFile& file, std::uint64_t offset, std::string_view what) {
  constexpr float shortest = 1e-6F;
  const float value = readLength(file, offset, what);
  if (std::abs(value) < shortest)
    file.fail(offset, fmt::format("expected {} to be {} or more in size, not {}", what, shortest, value));
  return value;
}

void requireCount(const ConditionsFile& file, std::uint64_t offset, std::string_view what, std::uint32_t expected) {
  const auto found = file.read<std::uint32_t>(offset, what);
  if (found != expected) file.fail(offset, fmt::format("expected {} to be {}, not {}", what, expected, found));
}

std::vector<UnpackedFed> readFeds(const ConditionsFile& file) {
  constexpr std::uint32_t pilotFed = 40;  // listed in some files, but not part of the detector
  const auto count = file.read<std::uint32_t>(0, "the number of FEDs");
  if (count > fedCount + 1) file.fail(0, fmt::format("expected at most {} FEDs, not {}", fedCount + 1, count));
  std::vector<UnpackedFed> feds;
  for (std::uint64_t offset = 4; offset < 4 + 4 * std::uint64_t{count}; offset += 4) {
    const auto id = file.read<std::uint32_t>(offset, "a FED id");
    if (id == pilotFed) continue;
    if (id < firstFed || id >= firstFed + fedCount) {
      file.fail(offset, fmt::format("expected a FED id from {} to {}, not {}", firstFed, firstFed + fedCount - 1, id));
    }
    if (std::ranges::count(feds, id, &UnpackedFed::id) > 0) {
      file.fail(offset, fmt::format("expected each FED once, but {} is listed again", id));
    }
    feds.push_back({id});
  }
  if (feds.empty()) file.fail(0, "expected at least one FED of the pixel detector");
  file.requireEnd(4 + 4 * std::uint64_t{count});
  return feds;
}

std::vector<RocCabling> readCabling(const ConditionsFile& file) {
  constexpr std::uint64_t entries = cablingEntries - 1;  // the very last ROC has none
  constexpr std::uint64_t detectorIdsAt = 12 * entries;
  constexpr std::uint64_t positionsAt = 16 * entries;
  constexpr std::uint64_t modulesAt = 20 * entries;
  constexpr std::uint64_t badFlagsAt = 24 * entries;
  constexpr std::uint64_t maskSizeAt = 25 * entries + 128;
  constexpr std::uint32_t unconnected = 9999;
  const auto detectorIds = file.readArray<std::uint32_t>(detectorIdsAt, entries, "the detector ids");
  const auto positions = file.readArray<std::uint32_t>(positionsAt, entries, "the ROC positions");
  const auto modules = file.readArray<std::uint32_t>(modulesAt, entries, "the module indices");
  const auto badFlags = file.readArray<std::uint8_t>(badFlagsAt, entries, "the bad-ROC flags");
  requireCount(file, maskSizeAt, "the number of do-not-unpack flags", entries);
  const auto maskFlags = file.readArray<std::uint8_t>(maskSizeAt + 4, entries, "the do-not-unpack flags");
  file.requireEnd(maskSizeAt + 4 + entries);

  std::vector<RocCabling> cabling(cablingEntries);
  for (std::uint64_t entry = 1; entry < entries; ++entry) {
    // Entries past the last one in use hold zeros.
    if (detectorIds[entry] == 0) continue;
    if (detectorIds[entry] != unconnected) cabling[entry].detectorId = detectorIds[entry];
    if (badFlags[entry] != 0 || maskFlags[entry] != 0) continue;
    if (modules[entry] >= moduleCount) {
      file.fail(modulesAt + 4 * entry,
                fmt::format("expected a module index below {}, not {}", moduleCount, modules[entry]));
    }
    if (positions[entry] >= rocsPerModule) {
      file.fail(positionsAt + 4 * entry,
                fmt::format("expected a ROC position below {}, not {}", rocsPerModule, positions[entry]));
    }
    cabling[entry].module = static_cast<std::uint16_t>(modules[entry]);
    cabling[entry].position = static_cast<std::uint8_t>(positions[entry]);
    cabling[entry].skipped = false;
  }
  return cabling;
}

GainLayout::Module readGainRange(const ConditionsFile& file, std::uint32_t module, std::uint32_t rowsPerBlock,
                                 std::uint32_t tableBytes) {
  const std::uint64_t offset = 8 + 12 * std::uint64_t{module};
  const auto first = file.read<std::uint32_t>(offset, "a module's first byte");
  const auto end = file.read<std::uint32_t>(offset + 4, "a module's last byte");
  requireCount(file, offset + 8, "a module's number of columns", moduleColumns);
  const std::uint32_t leastColumnBytes = 2 * ((moduleRows - 1) / rowsPerBlock + 1);
  const std::uint32_t columnBytes = (end - first) / moduleColumns;
  if (first > end || end > tableBytes || columnBytes < leastColumnBytes || first % 2 != 0 || columnBytes % 2 != 0) {
    file.fail(offset, fmt::format("expected module {} to have {} or more bytes of whole pairs within the table's {}, "
                                  "not bytes {} to {}",
                                  module, leastColumnBytes * moduleColumns, tableBytes, first, end));
  }
  return {first / 2, columnBytes / 2};
}

// `index` is 0 for x and 1 for y.
ModuleGeometry::Axis readAxis(const ConditionsFile& file, std::uint64_t record, std::uint64_t index) {
  const std::uint64_t errors = record + 40 + 12 * index;
  ModuleGeometry::Axis axis{};
  axis.pitch = readDivisor(file, 8 + 4 * index, "a pitch");
  axis.lorentzShift = readLength(file, record + 12 + 4 * index, "a Lorentz shift");
  axis.lorentzWidth = readLength(file, record + 20 + 4 * index, "a Lorentz width");
  axis.origin = readLength(file, record + 28 + 4 * index, "a coordinate of the origin");
  axis.errorOfSeveralPixels = readLength(file, errors, "a position error");
  axis.errorOfOnePixel = readLength(file, errors + 4, "a position error");
  axis.errorOfOneBigPixel = readLength(file, errors + 8, "a position error");
  for (std::uint64_t component = 0; component < 3; ++component) {
    axis.direction[component] = readBounded(file, record + 76 + 12 * index + 4 * component, "a unit vector's part", 2);
  }
  return axis;
}

std::vector<ModuleGeometry> readGeometry(const std::filesystem::path& path) {
  constexpr std::uint64_t recordsAt = 20;
  constexpr std::uint64_t recordBytes = 112;
  constexpr std::uint64_t layerStartsAt = 211452;
  constexpr std::uint64_t layerMapBytes = moduleCount / 16;
  const ConditionsFile file(path, layerStartsAt);
  requireCount(file, 16, "the number of modules", moduleCount);
  std::vector<ModuleGeometry> geometry(moduleCount);
  for (std::uint32_t module = 0; module < moduleCount; ++module) {
    const std::uint64_t record = recordsAt + recordBytes * module;
    if (record + recordBytes > file.size())
      file.require(record, recordBytes, fmt::format("the record of module {}", module));
    ModuleGeometry& place = geometry[module];
    const bool isBarrel = file.read<std::uint8_t>(record, "the barrel flag") != 0;
    place.thickness = readLength(file, isBarrel ? 0 : 4, "a thickness");
    place.x = readAxis(file, record, 0);
    place.y = readAxis(file, record, 1);
    place.originZ = readDivisor(file, record + 36, "the origin's distance from a module");
    for (std::uint64_t component = 0; component < 3; ++component) {
      place.centre[component] = readLength(file, record + 64 + 4 * component, "a coordinate of a module's centre");
      place.normal[component] = readBounded(file, record + 100 + 4 * component, "a unit vector's part", 2);
    }
  }
  std::uint64_t offset = layerStartsAt;
  for (std::uint32_t layer = 0; layer <= layerCount; ++layer, offset += 4) {
    requireCount(file, offset, "a layer's first module in the Phase-1 detector", firstModuleOf(layer));
  }
  file.require(offset, layerMapBytes, "the modules' layers");
  file.requireEnd(offset + layerMapBytes);
  return geometry;
}

BeamSpot readBeamSpot(const ConditionsFile& file) {
  constexpr std::uint64_t bytes = 44;
  file.require(0, bytes, "the beam spot");
  file.requireEnd(bytes);
  return {
      {readLength(file, 0, "the beam's x"), readLength(file, 4, "the beam's y"), readLength(file, 8, "the beam's z")}};
}

// A chip is live if the unpacker would give its pixels.
void markDeadChips(DetectorConditions& conditions) {
  constexpr std::uint32_t anyPixelWord = 2 << 8;
  for (ModuleGeometry& module : conditions.geometry) module.deadChips = allChips;
  for (const UnpackedFed fed : conditions.feds) {
    for (const RocCabling& roc :
         std::span(conditions.cabling).subspan(cablingEntry(fed.id, 1, 1), std::size_t{linksPerFed} * rocsPerLink)) {
      if (roc.skipped) continue;
      const ModulePixel pixel = RocFrame::of(roc.detectorId, roc.position).locate(anyPixelWord);
      conditions.geometry[roc.module].deadChips &= ~(1U << chipAt(pixel.row, pixel.column));
    }
  }
}

// Real chips give 100 to 300 electrons for each ADC count, and the two units differ by a factor of 47.
void requirePlausibleGains(const std::filesystem::path& path, const DetectorConditions& conditions) {
  constexpr float least = 20;
  constexpr float most = 1500;
  const GainLayout& layout = conditions.gainLayout;
  const GainConstants gains(layout);
  std::uint64_t codes = 0;
  std::uint64_t live = 0;
  constexpr std::size_t blockCodes = 1 << 16;  // whose sums fit in a narrow lane
  for (std::size_t first = 0; first < conditions.gainCodes.size(); first += blockCodes) {
    std::uint32_t blockSum = 0;
    std::uint32_t blockLive = 0;
    for (std::size_t index = first; index < std::min(first + blockCodes, conditions.gainCodes.size()); ++index) {
      const std::uint32_t isLive = isDeadOrNoisy(conditions.gainCodes[index].pedestal, gains) ? 0 : 1;
      blockSum += conditions.gainCodes[index].gain & -isLive;
      blockLive += isLive;
    }
    codes += blockSum;
    live += blockLive;
  }
  if (live == 0) return;
  const double gain = layout.gainMinimum + layout.gainStep * static_cast<double>(codes) / static_cast<double>(live);
  for (const float scale : {layout.charge.firstLayer.scale, layout.charge.otherLayers.scale}) {
    if (gain * scale >= least && gain * scale <= most) continue;
    throw Error(fmt::format(
        "{}: its mean gain of {:.4g} and a charge scale of {} give {:.4g} electrons for each ADC count, where a pixel "
        "chip has {} to {}. For a table in {}, and otherwise check charge_scale",
        path.string(), gain, scale, gain * scale, least, most,
        gain < least ? R"(VCal, as Run 2's, set gain_unit = "vcal")"
                     : R"(electrons, as Run 3's, set gain_unit = "electrons")"));
  }
}

}  // namespace

ChargeScales ChargeScaleKeys::scales() const {
  ChargeScales scales = *unit_ == "vcal" ? vcalScales : electronScales;
  for (const auto& [list, member] : {std::pair(&scale_, &ChargeScale::scale), {&offset_, &ChargeScale::offset}}) {
    if ((*list)->empty()) continue;
    if ((*list)->size() != 2) {
      throw UsageError(fmt::format("{} needs two numbers: for barrel layer 1, and for the rest", list->spec().name));
    }
    scales.firstLayer.*member = (*list)->front();
    scales.otherLayers.*member = (*list)->back();
  }
  return scales;
}

void readGains(const std::filesystem::path& path, const ChargeScales& scales, DetectorConditions& conditions) {
  constexpr std::uint64_t constantsAt = 24008;
  constexpr std::uint64_t tableSizeAt = 24048;
  const ConditionsFile file(path, tableSizeAt);
  GainLayout& layout = conditions.gainLayout;
  layout.charge = scales;
  layout.pedestalMinimum = readBounded(file, constantsAt, "the least pedestal", 5000);
  layout.gainMinimum = readBounded(file, constantsAt + 8, "the least gain", mostGainMinimum);
  layout.pedestalStep = readBounded(file, constantsAt + 16, "the pedestal step", 20);
  layout.gainStep = readBounded(file, constantsAt + 20, "the gain step", mostGainStep);
  layout.rowsPerBlock = file.read<std::uint32_t>(constantsAt + 24, "the rows in a block");
  if (layout.rowsPerBlock == 0) file.fail(constantsAt + 24, "expected the rows in a block to be 1 or more, not 0");
  layout.deadCode = file.read<std::uint32_t>(constantsAt + 32, "the code of a dead pixel");
  layout.noisyCode = file.read<std::uint32_t>(constantsAt + 36, "the code of a noisy pixel");

  const auto tableBytes = file.read<std::uint32_t>(tableSizeAt, "the size of the gain table");
  file.require(tableSizeAt + 4, tableBytes, "the gain table");
  file.requireEnd(tableSizeAt + 4 + tableBytes);
  for (std::uint32_t module = 0; module < moduleCount; ++module) {
    layout.modules[module] = readGainRange(file, module, layout.rowsPerBlock, tableBytes);
  }
  conditions.gainCodes = file.readArray<GainCode>(tableSizeAt + 4, tableBytes / 2, "the gain table");
  requirePlausibleGains(path, conditions);
}

std::vector<std::filesystem::path> conditionsFiles(const std::filesystem::path& directory) {
  return {directory / "fedIds.bin", directory / "cablingMap.bin", directory / "gain.bin", directory / "cpefast.bin",
          directory / "beamspot.bin"};
}

DetectorConditions readConditions(const std::filesystem::path& directory, const ChargeScales& scales) {
  DetectorConditions conditions;
  conditions.feds = readFeds(ConditionsFile(directory / "fedIds.bin"));
  conditions.cabling = readCabling(ConditionsFile(directory / "cablingMap.bin"));
  readGains(directory / "gain.bin", scales, conditions);
  conditions.geometry = readGeometry(directory / "cpefast.bin");
  conditions.beamSpot = readBeamSpot(ConditionsFile(directory / "beamspot.bin"));
  markDeadChips(conditions);
  return conditions;
}

}  // namespace penstock::pixel
