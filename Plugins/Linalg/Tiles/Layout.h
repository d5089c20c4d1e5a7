#pragma once

#include "Plugins/Linalg/Tiles/Schedule.h"

namespace penstock::linalg {

// How one call divides a device's memory.
struct TileLayout {
  std::int64_t tile;      // rows and columns of a whole tile
  std::size_t slotBytes;  // of the place for one
  std::uint32_t slots;
  std::uint32_t reserve;  // slots that are loaded ahead
  TileGrid grid;
  Blocking blocking;
};

// A device's memory, in bytes.
struct MemoryBudget {
  std::size_t total;
  std::size_t tiles;
  std::size_t staging;  // pinned, for each queue that copies
};

MemoryBudget divideMemory(std::size_t total, std::size_t copyQueues);

// For a result of this shape. `wantedTile` may be 0. Throws Error if the memory is too small.
TileLayout layOutTiles(const MatrixView& result, const MemoryBudget& budget, std::size_t devices,
                       std::int64_t wantedTile);

}  // namespace penstock::linalg
