#pragma once

// The pipeline's stages on a device, for all runs of a batch at once.

#include "Framework/Batch.h"
#include "Plugins/Poseidon/Pipeline/Products.h"

namespace penstock::poseidon {

struct DeviceHash {
  DeviceTable<KernelConstant> constants;
  KernelTablePlace place;
};

void hashColumns(Stream& stream, const RunLayout& layout, const DeviceHash& hash,
                 const ConstDeviceView<SectorNodes>& nodes, const DeviceView<TreeLeaves>& leaves);

void encodeReplica(Stream& stream, const RunLayout& layout, const ConstDeviceView<SectorNodes>& nodes,
                   const DeviceView<TreeLeaves>& replica);

void buildRows(Stream& stream, const RunLayout& layout, const DeviceHash& hash,
               const ConstDeviceView<TreeLeaves>& leaves, const DeviceView<TreeRows>& rows);

}  // namespace penstock::poseidon
