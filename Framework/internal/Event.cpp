#include "Framework/Event.h"

#include <fmt/format.h>

#include "Framework/internal/Slot.h"

namespace penstock {

using detail::Port;
using detail::PortKind;

std::uint64_t Event::number() const { return slot_->numbers[position_]; }

EventId Event::id() const { return slot_->plan.sourceComponent().id(number()); }

AnyView Event::get(const AnyInputs::Product& product) const { return slot_->view(product.id, position_); }

void Event::warn(std::string_view message) const {
  const std::scoped_lock lock(slot_->warningsMutex);
  slot_->warnings.push_back({node_, number(), std::string(message)});
}

const void* Event::read(const Port& port) const {
  if (port.kind == PortKind::Input && slot_->plan.nodes[node_].onDevice) {
    throw Error(fmt::format("the input '{}' is on the device; declare a HostInput to read it here", port.name));
  }
  const void* value = slot_->cell(port.id, position_).value;
  if (value == nullptr) throw Error(fmt::format("'{}' was read before its device work was done", port.name));
  return value;
}

detail::HostCell& Event::write(const Port& port) {
  if (slot_->plan.isMadeOnDevice(port.id)) {
    throw Error(fmt::format("the output '{}' is on the device; declare a HostOutput to create it here", port.name));
  }
  return slot_->cell(port.id, position_);
}

bool Event::poisonsMemory() const { return slot_->poisons; }

std::span<const std::byte> Event::table(const Port& port) const { return slot_->tables[port.id].bytes; }

std::shared_ptr<void>& Event::slotState(const Port& port) const { return slot_->states[port.id]; }

}  // namespace penstock
