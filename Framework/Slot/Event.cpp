#include "Framework/Event.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Slot/Slot.h"

namespace penstock {

using detail::Port;
using detail::PortKind;

namespace {

constexpr std::size_t pageBytes = 4096;
constexpr std::size_t mostWithSlack = 2 << 20;

std::size_t inWholePages(std::size_t bytes) { return (bytes + pageBytes - 1) / pageBytes * pageBytes; }

detail::UntypedView& publishOwnView(detail::HostCell& cell, const Schema& schema, std::size_t rows) {
  cell.borrowedView.resize(schema, rows);
  cell.value = cell.borrowedView.data();
  return cell.borrowedView;
}

}  // namespace

std::uint64_t Event::number() const { return slot_->numbers[position_]; }

EventId Event::id() const { return slot_->plan.sourceComponent().id(number()); }

AnyView Event::get(const AnyInputs::Product& product) const { return slot_->view(product.id, position_); }

AnyView Event::get(const AnyInput& input) const {
  const void* view = read(input);
  return {&input.schema(), detail::UntypedView::rowsAt(view, input.schema()), view};
}

AnyBuffer Event::create(const AnyOutput& output, std::size_t rows) {
  const Schema& schema = *output.type.schema;
  detail::HostCell& cell = write(output);
  auto& storage = detail::createOnce<detail::ColumnStorage>(cell.storage);
  storage.releaseIfOversized(schema, rows);
  detail::UntypedView& view = publishOwnView(cell, schema, rows);
  if (rows > storage.room()) storage.reserve(schema, rows, 0, view.data());
  cell.columns = &storage;
  if (poisonsMemory()) storage.poison(schema);
  return {slot_->view(output.id, position_)};
}

const void* Event::allocatePages(const Port& port, std::size_t rows) {
  const Schema& schema = *port.type.schema;
  detail::HostCell& cell = write(port);
  const std::size_t bytes = detail::layoutBytes(schema, rows) + (schema.columns.size() + 1) * pageBytes;
  const bool isUploaded = slot_->plan.isUploaded(port.id);
  const bool isShared = isUploaded && bytes <= detail::SharedPages::mostForEvent;
  if (!isShared && bytes > cell.pageBytes) {
    // Small events that differ in size would otherwise set one record after another.
    const std::size_t room = bytes + (bytes <= mostWithSlack ? bytes / 4 : 0);
    cell.pages.reset();
    cell.pageBytes = 0;
    cell.pages = isUploaded ? detail::pinRows(*slot_->deviceContext, room)
                            : std::shared_ptr<std::byte>(new std::byte[room], std::default_delete<std::byte[]>());
    cell.pageBytes = room;
  }
  std::byte* const pages =
      isShared ? slot_->sharedPages[port.id].take(*slot_->deviceContext, bytes, slot_->size()) : cell.pages.get();
  cell.isPinned = isUploaded;
  if (poisonsMemory()) std::memset(pages, detail::poisonByte, bytes);
  detail::UntypedView& view = publishOwnView(cell, schema, rows);
  std::uintptr_t next = inWholePages(reinterpret_cast<std::uintptr_t>(pages));
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    view.point(index, reinterpret_cast<void*>(next));
    next += inWholePages(rows * schema.columns[index].rowBytes());
  }
  return view.data();
}

void Event::warn(std::string_view message) const {
  const std::scoped_lock lock(slot_->warningsMutex);
  detail::PendingWarning* last = slot_->warnings.empty() ? nullptr : &slot_->warnings.back();
  if (last != nullptr && last->node == node_ && last->event == number() && last->message == message) {
    ++last->times;
  } else {
    slot_->warnings.push_back({node_, number(), std::string(message), {}});
  }
}

void Event::log(std::string_view message) const {
  slot_->job->log(fmt::format("event {}, {}: {}", number(), slot_->plan.nodes[node_].describe(), message));
}

const void* Event::read(const Port& port) const {
  port.requireConnected();
  if (port.kind == PortKind::Input && slot_->runsOnDevice(node_)) {
    throw Error(fmt::format("the input '{}' is on the device; declare a HostInput to read it here", port.name));
  }
  const void* value = slot_->valueOf(port.id, position_);
  if (value == nullptr) throw Error(fmt::format("'{}' was read before its device work was done", port.name));
  return value;
}

detail::HostCell& Event::write(const Port& port) {
  if (slot_->isMadeOnDevice(port.id)) {
    throw Error(fmt::format("the output '{}' is on the device; declare a HostOutput to create it here", port.name));
  }
  detail::HostCell& cell = slot_->cell(port.id, position_);
  cell.isPinned = false;
  return cell;
}

bool Event::poisonsMemory() const { return slot_->poisons; }

std::span<const std::byte> Event::table(const Port& port) const {
  port.requireConnected();
  return slot_->table(port.id).bytes;
}

std::shared_ptr<void>& Event::slotState(const Port& port) const { return slot_->states[port.id]; }

}  // namespace penstock
