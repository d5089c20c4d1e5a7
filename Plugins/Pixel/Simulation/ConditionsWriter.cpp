#include "Plugins/Pixel/Simulation/ConditionsWriter.h"

#include <array>
#include <bit>

#include "Framework/OutputFile.h"

namespace penstock::pixel::simulation {
namespace {

static_assert(std::endian::native == std::endian::little, "the files are little-endian");

// Collects the bytes of values one after another, with no padding.
class Bytes {
 public:
  template <class... Values>
  void add(const Values&... values) {
    (addAll(std::span(&values, 1)), ...);
  }
  template <class Values>
  void addAll(const Values& values) {
    const auto bytes = std::as_bytes(std::span(values));
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }
  void addZeros(std::size_t count) { bytes_.resize(bytes_.size() + count); }

  void save(const std::filesystem::path& path) const {
    OutputFile file(path);
    file.write(bytes_);
    file.commit();
  }

 private:
  std::vector<std::byte> bytes_;
};

Bytes fedFile(const DetectorConditions& conditions) {
  Bytes file;
  file.add(static_cast<std::uint32_t>(conditions.feds.size()));
  file.addAll(conditions.feds);
  return file;
}

Bytes cablingFile(const DetectorConditions& conditions) {
  constexpr std::uint32_t entries = cablingEntries - 1;
  constexpr std::uint32_t unconnected = 9999;
  constexpr std::size_t paddingBytes = 124;
  std::array<std::vector<std::uint32_t>, 6> columns;
  std::vector<std::uint8_t> skipped;
  std::uint32_t lastInUse = 0;
  for (std::uint32_t entry = 0; entry < entries; ++entry) {
    const RocCabling& roc = conditions.cabling[entry];
    const bool connected = roc.module != noModule;
    const std::uint32_t chip = std::max(entry, 1U) - 1;
    const std::array<std::uint32_t, 6> row{firstFed + chip / (linksPerFed * rocsPerLink),
                                           chip / rocsPerLink % linksPerFed + 1,
                                           chip % rocsPerLink + 1,
                                           roc.detectorId != noDetector ? roc.detectorId : unconnected,
                                           roc.position,
                                           connected ? roc.module : unconnected};
    for (std::size_t column = 0; column < row.size(); ++column) columns[column].push_back(row[column]);
    const bool isDead = connected && conditions.geometry[roc.module].deadChips == allChips;
    skipped.push_back(roc.skipped || isDead ? 1 : 0);
    if (connected) lastInUse = entry;
  }
  Bytes file;
  for (const std::vector<std::uint32_t>& column : columns) file.addAll(column);
  file.addAll(skipped);
  file.add(lastInUse);
  file.addZeros(paddingBytes);
  file.add(entries);
  file.addAll(skipped);
  return file;
}

Bytes gainFile(const DetectorConditions& conditions) {
  constexpr std::size_t moduleSlots = 2000;
  constexpr std::uint32_t codeBytes = sizeof(GainCode);
  constexpr std::uint32_t codeValues = 253;
  const GainLayout& layout = conditions.gainLayout;
  Bytes file;
  file.addZeros(sizeof(std::uint64_t));
  for (const GainLayout::Module& module : layout.modules) {
    const std::uint32_t end = module.firstCode + module.codesPerColumn * moduleColumns;
    file.add(module.firstCode * codeBytes, end * codeBytes, moduleColumns);
  }
  file.addZeros((moduleSlots - moduleCount) * 3 * sizeof(std::uint32_t));
  file.add(layout.pedestalMinimum, layout.pedestalMinimum + layout.pedestalStep * codeValues, layout.gainMinimum,
           layout.gainMinimum + layout.gainStep * codeValues, layout.pedestalStep, layout.gainStep);
  file.add(layout.rowsPerBlock, codeValues, layout.deadCode, layout.noisyCode);
  file.add(static_cast<std::uint32_t>(conditions.gainCodes.size() * codeBytes));
  file.addAll(conditions.gainCodes);
  return file;
}

void addModule(const ModuleGeometry& geometry, std::uint32_t module, std::uint32_t detectorId, Bytes& file) {
  constexpr std::uint32_t disksPerSide = (layerCount - barrelLayerCount) / 2;
  const std::uint32_t layer = layerOf(module);
  const bool inBarrel = layer < barrelLayerCount;
  const std::uint32_t layerOrDisk = inBarrel ? layer + 1 : (layer - barrelLayerCount) % disksPerSide + 1;
  const ModuleGeometry::Axis& x = geometry.x;
  const ModuleGeometry::Axis& y = geometry.y;
  file.add(inBarrel, geometry.centre[2] > 0, static_cast<std::uint16_t>(layerOrDisk),
           static_cast<std::uint16_t>(module), std::uint16_t{0}, detectorId);
  file.add(x.lorentzShift, y.lorentzShift, x.lorentzWidth, y.lorentzWidth, x.origin, y.origin, geometry.originZ);
  file.add(x.errorOfSeveralPixels, x.errorOfOnePixel, x.errorOfOneBigPixel);
  file.add(y.errorOfSeveralPixels, y.errorOfOnePixel, y.errorOfOneBigPixel);
  file.add(geometry.centre, x.direction, y.direction, geometry.normal);
}

Bytes geometryFile(const DetectorConditions& conditions) {
  // Averages by ladder and the places of the first disks, on which no result depends.
  constexpr std::size_t unusedBytes = (6 * 148 + 2) * sizeof(float);
  constexpr std::uint32_t modulesPerLayerEntry = 16;
  std::vector<std::uint32_t> detectorIds(moduleCount);
  for (const RocCabling& roc : conditions.cabling) {
    if (roc.module != noModule) detectorIds[roc.module] = roc.detectorId;
  }
  const ModuleGeometry& inBarrel = conditions.geometry.front();
  Bytes file;
  file.add(inBarrel.thickness, conditions.geometry.back().thickness, inBarrel.x.pitch, inBarrel.y.pitch, moduleCount);
  for (std::uint32_t module = 0; module < moduleCount; ++module) {
    addModule(conditions.geometry[module], module, detectorIds[module], file);
  }
  file.addZeros(unusedBytes);
  for (std::uint32_t layer = 0; layer <= layerCount; ++layer) file.add(firstModuleOf(layer));
  for (std::uint32_t module = 0; module < moduleCount; module += modulesPerLayerEntry) {
    file.add(static_cast<std::uint8_t>(layerOf(module)));
  }
  return file;
}

Bytes beamSpotFile(const DetectorConditions& conditions) {
  constexpr std::size_t unusedBytes = 8 * sizeof(float);
  Bytes file;
  file.add(conditions.beamSpot.position);
  file.addZeros(unusedBytes);
  return file;
}

}  // namespace

void writeConditions(const DetectorConditions& conditions, const std::filesystem::path& directory) {
  fedFile(conditions).save(directory / "fedIds.bin");
  cablingFile(conditions).save(directory / "cablingMap.bin");
  gainFile(conditions).save(directory / "gain.bin");
  geometryFile(conditions).save(directory / "cpefast.bin");
  beamSpotFile(conditions).save(directory / "beamspot.bin");
}

}  // namespace penstock::pixel::simulation
