#include "Framework/Batch.h"

#include <fmt/format.h>

#include "Framework/Slot/ChainRun.h"

namespace penstock {

using detail::ChainRun;
using detail::DeviceProduct;
using detail::Port;

Queue& Stream::queue() const { return run_->queue(); }

std::uint32_t Stream::maxEvents() const { return run_->maxEvents_; }

std::byte* Stream::allocateScratch(std::size_t count, std::size_t elementBytes, bool zeroed) {
  constexpr std::size_t beyondAnyBudget = std::size_t{1} << 61;
  const std::size_t bytes = std::min(count, beyondAnyBudget / elementBytes) * elementBytes;
  std::byte* memory = run_->arena_.allocateScratch(bytes);
  if (!zeroed) return run_->poisoned(MemoryKind::Device, memory, bytes);
  queue().fill(memory, 0, bytes);
  return memory;
}

DeviceRoom Batch::get(const Room& room) const {
  return {run().rooms_[room.id].rows(), run().header_.claims() + room.id, run().header_.eventCount()};
}

DeviceFailure Batch::get(const Failure& failure) const {
  return {run().header_.statuses(), static_cast<std::uint32_t>(run().plan_->failures.size()) - failure.id};
}

DeviceRows Batch::oneRowEach() const { return {eventCount(), run().header_.counting(), maxEvents()}; }

std::uint32_t Batch::size() const {
  run().dependsOnEvents_ = true;
  return run().eventCount();
}

const Event Batch::event(std::uint32_t position) const {  // NOLINT(readability-const-return-type)
  if (position >= size()) throw Error(fmt::format("it asked for event {} of a batch of {}", position, size()));
  return {*run().slot_, node_, run().state().positions[position]};
}

const std::uint32_t* Batch::eventCount() const { return run().header_.eventCount(); }

std::shared_ptr<void>& Batch::slotState(const Port& port) const { return run().slot_->states[port.id]; }

const DeviceProduct& Batch::find(const Port& port) const { return run().state().products[port.id]; }

const DeviceProduct& Batch::allocate(const Port& port, std::size_t rows, const std::uint32_t* sharedOffsets) {
  if (rows > detail::RoomSize::mostRows) throw ChainRun::RowLimit{};
  const auto onDevice = [&](std::size_t bytes) {
    return run().poisoned(MemoryKind::Device, run().arena_.allocate(MemoryKind::Device, bytes), bytes);
  };
  DeviceProduct& product = run().state().products[port.id];
  product.columns = onDevice(detail::layoutBytes(*port.type.schema, rows));
  product.room = static_cast<std::uint32_t>(rows);
  product.offsets = sharedOffsets != nullptr
                        ? const_cast<std::uint32_t*>(sharedOffsets)
                        : reinterpret_cast<std::uint32_t*>(onDevice((maxEvents() + 1) * sizeof(std::uint32_t)));
  return product;
}

const detail::TableAddress* Batch::tableAddress(const Port& port) const { return run().header_.tables() + port.id; }

const std::byte* Batch::uploadBytes(std::span<const std::byte> bytes) {
  run().dependsOnEvents_ = true;
  std::byte* pinned = run().arena_.allocate(MemoryKind::Pinned, bytes.size());
  std::byte* device = run().arena_.allocateScratch(bytes.size());
  std::ranges::copy(bytes, pinned);
  queue().copyToDevice(device, pinned, bytes.size());
  return device;
}

}  // namespace penstock
