#include "Framework/Slot/Workspace.h"

namespace penstock::detail {

Workspace::Workspace(Slot& ownSlot, DeviceContext& deviceContext)
    : slot(ownSlot),
      plan(slot.plan),
      context(deviceContext),
      arena(context, *plan.process->memoryDebug == "separate"),
      queue(context.device().makeQueue()),
      placesByChain(plan.chains.size()) {
  for (ChainPlaces& each : placesByChain) each.products.resize(plan.products.size());
}

std::byte* Workspace::allocate(MemoryKind kind, std::size_t bytes) {
  return poisoned(kind, arena.allocate(kind, bytes), bytes);
}

std::byte* Workspace::poisoned(MemoryKind kind, std::byte* memory, std::size_t bytes) {
  if (slot.poisons && kind == MemoryKind::Device) queue->fill(memory, poisonByte, bytes);
  if (slot.poisons && kind == MemoryKind::Pinned) std::memset(memory, poisonByte, bytes);
  return memory;
}

}  // namespace penstock::detail
