#include "Plugins/Linalg/Tiles/TileCache.h"

#include <stdexcept>

namespace penstock::linalg {

TileCache::TileCache(std::uint32_t slots, std::uint32_t reserve, std::uint32_t tiles)
    : slots_(slots), slotOf_(tiles, never), reserve_(reserve), givenUp_(slots) {}

TileCache::Place TileCache::hold(TileId tile) {
  const bool wasThere = slotOf_[tile] != never;
  if (!wasThere) {
    refillReserve();
    Slot* idlest = nullptr;
    for (Slot& slot : slots_) {
      if (slot.state == State::GivenUp && (idlest == nullptr || slot.lastUse < idlest->lastUse)) idlest = &slot;
    }
    if (idlest == nullptr) throw std::logic_error("a block of tiles is larger than the device's slots");
    if (idlest->tile != noTile) slotOf_[idlest->tile] = never;
    idlest->tile = tile;
    slotOf_[tile] = static_cast<std::uint32_t>(idlest - slots_.data());
  }
  Slot& slot = slots_[slotOf_[tile]];
  if (slot.state == State::GivenUp) --givenUp_;
  slot.state = State::Held;
  return {slotOf_[tile], wasThere};
}

void TileCache::release(TileId tile, std::uint32_t now, std::uint32_t nextUse) {
  slots_[slotOf_[tile]] = {tile, nextUse == never ? State::GivenUp : State::Kept, now + 1, nextUse};
  if (nextUse == never) ++givenUp_;
}

void TileCache::refillReserve() {
  for (; givenUp_ <= reserve_; ++givenUp_) {
    Slot* latest = nullptr;
    for (Slot& slot : slots_) {
      if (slot.state == State::Kept && (latest == nullptr || slot.nextUse > latest->nextUse)) latest = &slot;
    }
    if (latest == nullptr) return;
    latest->state = State::GivenUp;
  }
}

}  // namespace penstock::linalg
