#pragma once

#include "DataFormats/Detector.h"

namespace penstock::tracking {

// The detector's tables, on the host or on the device.
struct Geometry {
  const DetectorLayer* layers;
  const DetectorModule* modules;
  const ModulePlacement* placements;
  const LayerCoverage* coverage;
  const FieldMap* field;
  const DetectorSetting* setting;
  std::uint32_t moduleCount;
};

}  // namespace penstock::tracking
