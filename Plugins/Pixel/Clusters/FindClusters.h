#pragma once

#include "DataFormats/Digis.h"
#include "Framework/Batch.h"
#include "Plugins/Pixel/Clusters/Formulas.h"

namespace penstock::pixel {

struct DeviceClustering {
  ConstDeviceView<Digis> digis;
  ChargeCuts cuts;
  DeviceView<Clusters> clusters;
  DeviceRoom room;
  DeviceView<DigiLinks> links;
  bool linksAreRead;  // or else they are left unset
  DeviceFailure strayDigi;
};

void findClusters(Stream& stream, const DeviceClustering& task);

}  // namespace penstock::pixel
