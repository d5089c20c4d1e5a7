#include "Framework/Batch.h"

#include <fmt/format.h>

#include "Framework/Slot/Workspace.h"

namespace penstock {

using detail::DeviceProduct;
using detail::Port;

namespace {

AnyDeviceView anyViewOf(const Schema& schema, const DeviceProduct& product, const std::uint32_t* eventCount) {
  AnyDeviceView view{std::vector<void*>(schema.columns.size()), {eventCount, product.offsets, product.room}};
  detail::pointAtColumns(schema, product.columns, product.room, view.columns.data());
  return view;
}

}  // namespace

Queue& Stream::queue() const { return *space_->queue; }

NativeStream Stream::native() const { return queue().native(); }

std::uint32_t Stream::maxEvents() const { return space_->maxEvents; }

std::byte* Stream::allocateScratch(std::size_t count, std::size_t elementBytes, bool zeroed) {
  constexpr std::size_t beyondAnyBudget = std::size_t{1} << 61;
  const std::size_t bytes = std::min(count, beyondAnyBudget / elementBytes) * elementBytes;
  std::byte* memory = space_->arena.allocateScratch(bytes);
  if (!zeroed) return space_->poisoned(MemoryKind::Device, memory, bytes);
  queue().fill(memory, 0, bytes);
  return memory;
}

AnyDeviceView Batch::get(const AnyInput& input) const { return anyViewOf(input.schema(), find(input), eventCount()); }

AnyDeviceView Batch::create(const AnyOutput& output, DeviceRows like) {
  return anyViewOf(*output.type.schema, allocate(output, like.room, like.offsets), eventCount());
}

DeviceRoom Batch::get(const Room& room) const {
  return {space().rooms[room.id].rows(), space().header.claims() + room.id, space().header.eventCount()};
}

DeviceFailure Batch::get(const Failure& failure) const {
  return {space().header.statuses(), static_cast<std::uint32_t>(space().plan.failures.size()) - failure.id};
}

DeviceRows Batch::oneRowEach() const { return {eventCount(), space().header.counting(), maxEvents()}; }

std::uint32_t Batch::size() const {
  space().dependsOnEvents = true;
  return space().eventCount();
}

const Event Batch::event(std::uint32_t position) const {  // NOLINT(readability-const-return-type)
  if (position >= size()) throw Error(fmt::format("it asked for event {} of a batch of {}", position, size()));
  return {space().slot, node_, space().places().positions[position]};
}

std::span<const std::uint32_t> Batch::waitForOffsets(DeviceRows rows) {
  constexpr std::uint32_t unwritten = ~0U;
  std::byte* pinned = space().arena.allocate(MemoryKind::Pinned, space().listBytes());
  const std::span offsets(reinterpret_cast<std::uint32_t*>(pinned), size() + 1);
  offsets.front() = unwritten;
  const PackedRange range{reinterpret_cast<const std::byte*>(rows.offsets), pinned, rows, sizeof(std::uint32_t),
                          PackedRange::Units::Offsets};
  queue().pack({&range, 1});
  queue().wait();
  if (offsets.front() == unwritten) return {};
  if (!std::ranges::is_sorted(offsets) || offsets.back() > rows.room) throw Error("an input's offsets pass its room");
  return offsets;
}

const std::uint32_t* Batch::eventCount() const { return space().header.eventCount(); }

std::shared_ptr<void>& Batch::slotState(const Port& port) const { return space().slot.states[port.id]; }

const DeviceProduct& Batch::find(const Port& port) const {
  port.requireConnected();
  return space().places().products[port.id];
}

const DeviceProduct& Batch::allocate(const Port& port, std::size_t rows, const std::uint32_t* sharedOffsets) {
  if (rows > detail::RoomSize::mostRows) throw detail::RowLimit{};
  DeviceProduct& product = space().places().products[port.id];
  product.columns = space().allocate(MemoryKind::Device, detail::layoutBytes(*port.type.schema, rows));
  product.room = static_cast<std::uint32_t>(rows);
  product.offsets = sharedOffsets != nullptr ? const_cast<std::uint32_t*>(sharedOffsets)
                                             : reinterpret_cast<std::uint32_t*>(space().allocate(
                                                   MemoryKind::Device, (maxEvents() + 1) * sizeof(std::uint32_t)));
  return product;
}

const detail::TableAddress* Batch::tableAddress(const Port& port) const {
  port.requireConnected();
  return space().header.tables() + port.id;
}

const std::byte* Batch::uploadBytes(std::span<const std::byte> bytes) {
  space().dependsOnEvents = true;
  std::byte* pinned = space().arena.allocate(MemoryKind::Pinned, bytes.size());
  std::byte* device = space().arena.allocateScratch(bytes.size());
  std::ranges::copy(bytes, pinned);
  queue().copyToDevice(device, pinned, bytes.size());
  return device;
}

}  // namespace penstock
