#pragma once

#include <array>

#include "Plugins/Linalg/Tiles/Layout.h"
#include "Plugins/Linalg/Tiles/TileCache.h"
#include "Plugins/Linalg/Tiles/TileDevice.h"

namespace penstock::linalg {

// The matrices that a list of steps speaks of. Those that it does not use are empty.
struct TileOperands {
  MatrixView factor{};
  Triangle factorTriangle = Triangle::Lower;
  bool factorChangesOrder = false;  // as its tiles arrive
  MatrixView start{};               // what the result starts from
  MatrixView result{};
  bool resultIsLower = false;
  double alpha = 1;
  std::size_t lanes = 4;  // of arithmetic on each device
};

// Queues the steps of one call, with their copies and the markers between them. It never waits for a tile.
// A tile of the result stays on its device until it is finished, is then stored once, and reaches others from there.
class TileRun {
 public:
  TileRun(std::deque<TileDevice>& devices, const TileLayout& layout, const TileOperands& operands,
          std::vector<Step> steps);

  // Stops early once a device has reported a bad minor.
  void enqueue();

 private:
  struct Slot {
    Progress written;
    std::vector<Progress> readers;  // since then; the last of each queue
  };
  struct DeviceState {
    TileDevice* device;
    TileCache cache;
    std::vector<Slot> slots;
  };
  // A tile in its slot.
  struct Resident {
    Slot* slot = nullptr;
    MatrixView view{};
  };

  std::uint32_t planUses(std::size_t device);
  MatrixView partOf(const MatrixView& matrix, TileId tile) const;
  bool isTriangular(TileId tile) const;

  void enqueueStep(std::uint32_t number);
  Resident bring(DeviceState& state, TileId tile, bool isTarget);
  void compute(TileQueue& queue, TileDevice& device, const Step& step, const std::array<Resident, 3>& tiles) const;
  void store(DeviceState& state, TileId tile, const Resident& resident);

  std::deque<TileDevice>* devices_;
  TileLayout layout_;
  TileOperands operands_;
  std::vector<Step> steps_;
  std::vector<std::array<std::uint32_t, 3>> nextUses_;  // of each step's tiles, on its device
  std::vector<DeviceState> states_;
  // By tile: for the result, its store; for the factor, its loads, which a store to the same place must follow.
  std::vector<std::vector<Progress>> transfers_;
};

}  // namespace penstock::linalg
