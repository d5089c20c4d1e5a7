#pragma once

#include <cstdint>
#include <vector>

#include "Plugins/Linalg/Tiles/Schedule.h"

namespace penstock::linalg {

// Chooses which tile each of a device's slots holds. All steps are known, so it gives up the tile that is needed last.
// It does that `reserve` loads early: a slot is then long idle when it is loaded, and copies run ahead of arithmetic.
class TileCache {
 public:
  static constexpr std::uint32_t never = ~std::uint32_t{0};

  struct Place {
    std::uint32_t slot;
    bool wasThere;
  };

  TileCache(std::uint32_t slots, std::uint32_t reserve, std::uint32_t tiles);

  // The tile keeps its slot until it is released.
  Place hold(TileId tile);
  // `now` and `nextUse` are numbers of steps.
  void release(TileId tile, std::uint32_t now, std::uint32_t nextUse);

 private:
  enum class State : std::uint8_t { GivenUp, Kept, Held };
  struct Slot {
    TileId tile = noTile;
    State state = State::GivenUp;
    std::uint32_t lastUse = 0;
    std::uint32_t nextUse = never;
  };

  void refillReserve();

  std::vector<Slot> slots_;
  std::vector<std::uint32_t> slotOf_;
  std::uint32_t reserve_;
  std::uint32_t givenUp_;
};

}  // namespace penstock::linalg
