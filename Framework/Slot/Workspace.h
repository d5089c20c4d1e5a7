#pragma once

#include <memory>
#include <vector>

#include "Framework/Batch.h"
#include "Framework/Memory/Arena.h"
#include "Framework/Memory/RoomSize.h"
#include "Framework/Slot/Header.h"
#include "Framework/Slot/Slot.h"

namespace penstock::detail {

// Thrown through acquire, like ArenaExhausted, for more rows than 32-bit offsets can count.
struct RowLimit {};

// Where a chain's data lie. It stays true for a replay, for as long as the layout is the same.
struct ChainPlaces {
  struct Download {
    std::uint32_t product;
    std::byte* columns;  // null if its rows stay on the device
    const std::uint32_t* offsets;
  };

  std::vector<DeviceProduct> products;  // by id: those that its modules read or create
  Header result;                        // in pinned memory
  std::vector<Download> downloads;

  // Of the present batch.
  std::vector<std::uint32_t> positions;      // of the events that pass its filters
  std::vector<const std::uint32_t*> chosen;  // for each carried product that is gathered, on the device
};

// The device side of a slot: its memory, its queue, and the chain that it is queueing.
struct Workspace {
  Workspace(Slot& ownSlot, DeviceContext& deviceContext);

  const Chain& chain() const { return plan.chains[chainIndex]; }
  ChainPlaces& places() { return placesByChain[chainIndex]; }
  std::uint32_t eventCount() { return static_cast<std::uint32_t>(places().positions.size()); }
  const Schema& schemaOf(std::uint32_t product) const { return *plan.products[product].port->type.schema; }
  // Of a list with a word for each event, and one more.
  std::size_t listBytes() const { return aligned((maxEvents + 1) * sizeof(std::uint32_t)); }

  // From the arena, and poisoned if the job asks for that.
  std::byte* allocate(MemoryKind kind, std::size_t bytes);
  std::byte* poisoned(MemoryKind kind, std::byte* memory, std::size_t bytes);

  Slot& slot;
  const Plan& plan;
  DeviceContext& context;
  Arena arena;
  std::unique_ptr<Queue> queue;  // after the arena, so that its work ends before the memory goes

  std::uint32_t maxEvents = 0;
  std::vector<RoomSize> rooms;
  std::vector<ChainPlaces> placesByChain;
  std::uint32_t chainIndex = 0;
  Header header;                 // on the device
  bool dependsOnEvents = false;  // so the chain cannot be replayed
};

}  // namespace penstock::detail
