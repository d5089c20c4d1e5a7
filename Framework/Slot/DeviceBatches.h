#pragma once

#include "Framework/Slot/BatchContents.h"
#include "Framework/Slot/Workspace.h"

namespace penstock::detail {

// Gives batches their own copies of products, within the device.
//
// Nothing tells when a taker's kernels have finished with a batch that it has let go, so that memory is never used
// again: it goes back to the driver, which waits for them. That is slow, and so many batches share a slab.
class DeviceBatches {
 public:
  // Of the slot's events at those positions. It blocks. The result keeps `ownerOfDevice` for as long as its memory.
  BatchContents::Product copy(const Workspace& space, std::uint32_t product,
                              const std::vector<std::uint32_t>& positions, std::shared_ptr<const void> ownerOfDevice);

 private:
  struct Slab;
  std::shared_ptr<Slab> slabWithRoom(const Workspace& space, std::size_t bytes);

  std::map<const DeviceContext*, std::shared_ptr<Slab>> latest_;
};

}  // namespace penstock::detail
