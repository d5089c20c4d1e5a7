#pragma once

#include <filesystem>
#include <vector>

#include "DataFormats/PixelConditions.h"
#include "Framework/Module.h"

namespace penstock::pixel {

// Far beyond any real table.
inline constexpr float mostGainMinimum = 1000;
inline constexpr float mostGainStep = 10;

struct DetectorConditions {
  std::vector<UnpackedFed> feds;
  std::vector<RocCabling> cabling;
  GainLayout gainLayout{};
  std::vector<GainCode> gainCodes;
  std::vector<ModuleGeometry> geometry;
  BeamSpot beamSpot{};
};

// Reads the five conditions files of a Patatrack data folder, and checks all that a kernel relies on.
DetectorConditions readConditions(const std::filesystem::path& directory, const ChargeScales& scales);
// The same for gain.bin alone.
void readGains(const std::filesystem::path& path, const ChargeScales& scales, DetectorConditions& conditions);
// The files that readConditions reads.
std::vector<std::filesystem::path> conditionsFiles(const std::filesystem::path& directory);

std::vector<LayerPatches> patchesOf(std::span<const ModuleGeometry> geometry);

// The keys that say what gain.bin does not: the unit of its gains.
class ChargeScaleKeys {
 public:
  explicit ChargeScaleKeys(Component* owner) : owner_(owner) {}

  // Throws UsageError for a list of the wrong length.
  ChargeScales scales() const;

 private:
  Component* owner_;
  Parameter<std::string> unit_{owner_, "gain_unit", "vcal", "Of the gains: vcal as in Run 2, or electrons as in Run 3",
                               Choices{"vcal", "electrons"}};
  Parameter<std::vector<float>> scale_{
      owner_,
      "charge_scale",
      {},
      "Electrons for each such unit, in barrel layer 1 and elsewhere; none is [50, 47] or [1, 1]",
      Range{0.001, 1000}};
  Parameter<std::vector<float>> offset_{owner_,
                                        "charge_offset",
                                        {},
                                        "Electrons that are then added, likewise; none is [-670, -60] or [0, 0]",
                                        Range{-1e5, 1e5}};
};

// The members by which a source offers its detector's conditions to the job.
class ConditionsOutputs {
 public:
  explicit ConditionsOutputs(Component* owner)
      : feds_(owner, "feds", "The FEDs to unpack"),
        cabling_(owner, "cabling", "The module behind each readout chip"),
        gainLayout_(owner, "gain_layout", "How the gain codes are laid out and decoded"),
        gainCodes_(owner, "gain_codes", "Gain and pedestal codes"),
        geometry_(owner, "geometry", "Each module's place and position errors"),
        patches_(owner, "patches", "The live modules behind each patch of each layer"),
        beamSpot_(owner, "beam_spot", "The centre of the luminous region") {}

  void publish(Setup& setup, DetectorConditions conditions) const {
    setup.publish(feds_, std::move(conditions.feds));
    setup.publish(cabling_, std::move(conditions.cabling));
    setup.publish(gainLayout_, {conditions.gainLayout});
    setup.publish(gainCodes_, std::move(conditions.gainCodes));
    setup.publish(patches_, patchesOf(conditions.geometry));
    setup.publish(geometry_, std::move(conditions.geometry));
    setup.publish(beamSpot_, {conditions.beamSpot});
  }

 private:
  ConditionsOutput<UnpackedFed> feds_;
  ConditionsOutput<RocCabling> cabling_;
  ConditionsOutput<GainLayout> gainLayout_;
  ConditionsOutput<GainCode> gainCodes_;
  ConditionsOutput<ModuleGeometry> geometry_;
  ConditionsOutput<LayerPatches> patches_;
  ConditionsOutput<BeamSpot> beamSpot_;
};

}  // namespace penstock::pixel
