#pragma once

#include "DataFormats/WholeTracks.h"
#include "Plugins/Tracking/Detector/DetectorPorts.h"

namespace penstock::tracking {

struct FitPorts {
  DeviceGeometry geometry;
  ConstDeviceView<LocalHits> hits;
  ConstDeviceView<WholeTracks> tracks;
  DeviceView<TrackFits> fits;
  DeviceFailure badHits;
};

void fitWholeTracks(const Stream& stream, const FitPorts& ports);

}  // namespace penstock::tracking
