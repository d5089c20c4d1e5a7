#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "Framework/Buffer.h"
#include "Framework/Ports.h"

namespace penstock {
namespace detail {

struct Slot;

// One product of one event.
struct HostCell {
  const void* value = nullptr;  // null until published; a collection's is laid out as its View
  std::shared_ptr<void> storage;
  const ColumnStorage* columns = nullptr;  // inside `storage`, for a collection
  UntypedView borrowedView;
  std::shared_ptr<std::byte> pages;  // for createPinned
  std::size_t pageBytes = 0;
  bool isPinned = false;
};

template <class T>
decltype(auto) readProduct(const void* value) {
  if constexpr (Collection<T>) {
    return UntypedView::typedAt<ConstView, T>(value);
  } else {
    return *static_cast<const T*>(value);
  }
}

template <class T>
T& createOnce(std::shared_ptr<void>& storage) {
  if (!storage) storage = std::make_shared<T>();
  return *static_cast<T*>(storage.get());
}

template <class Record>
std::span<const Record> asRecords(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const Record*>(bytes.data()), bytes.size() / sizeof(Record)};
}

template <PortKind kind>
concept Readable = kind == PortKind::Input || kind == PortKind::HostInput;
template <PortKind kind>
concept Writable = kind == PortKind::Output || kind == PortKind::HostOutput;

}  // namespace detail

// One event's rows of a collection that is known only by its column list.
struct AnyView {
  const Schema* schema;
  std::size_t size;
  const void* columnPointers;

  std::span<const std::byte> column(std::size_t index) const;
};

// The same, to be filled.
struct AnyBuffer {
  AnyView view;

  std::span<std::byte> column(std::size_t index) const;
};

// One event, on the host. What it hands out stays valid until every sink has seen the event.
class Event {
 public:
  Event(detail::Slot& slot, std::uint32_t node, std::uint32_t position)
      : slot_(&slot), node_(node), position_(position) {}

  // Counts from 0 in the source. Messages and --only-events use it.
  std::uint64_t number() const;
  EventId id() const;

  // A ConstView of a collection; a constant reference to anything else.
  template <detail::PortKind kind, class T>
  requires detail::Readable<kind>
  decltype(auto) get(const detail::TypedPort<kind, T>& input) const { return detail::readProduct<T>(read(input)); }

  AnyView get(const AnyInputs::Product& product) const;
  AnyView get(const AnyInput& input) const;

  template <class Record>
  std::span<const Record> get(const Conditions<Record>& conditions) const {
    return detail::asRecords<Record>(table(conditions));
  }

  template <class T>
  T& get(const SlotState<T>& state) const {
    return detail::createOnce<T>(slotState(state));
  }

  // The output, with `rows` uninitialised rows; it can be resized until produce returns.
  template <detail::PortKind kind, Collection T>
  requires detail::Writable<kind> Buffer<T>
  &create(const detail::TypedPort<kind, T>& output, std::size_t rows = 0) {
    detail::HostCell& cell = write(output);
    auto& buffer = detail::createOnce<Buffer<T>>(cell.storage);
    buffer.clear();
    buffer.resize(rows);
    cell.value = static_cast<const View<T>*>(&buffer);
    cell.columns = &buffer.heldStorage();
    if (poisonsMemory()) buffer.poison();
    return buffer;
  }

  AnyBuffer create(const AnyOutput& output, std::size_t rows);

  // The output, with `rows` uninitialised rows that go to the device with no copy on the host. Each column starts on a
  // page and fills whole pages, as direct I/O needs. Each slot keeps this memory, under the job's budget.
  template <detail::PortKind kind, Collection T>
  requires detail::Writable<kind> View<T> createPinned(const detail::TypedPort<kind, T>& output, std::size_t rows) {
    return detail::UntypedView::typedAt<View, T>(allocatePages(output, rows));
  }

  // Publishes rows without copying them. They must stay unchanged for as long as the component lives.
  template <detail::PortKind kind, Collection T>
  requires detail::Writable<kind>
  void lend(const detail::TypedPort<kind, T>& output, std::type_identity_t<ConstView<T>> rows) {
    detail::HostCell& cell = write(output);
    cell.borrowedView.assign(rows);
    cell.value = cell.borrowedView.data();
  }

  // Publishes a product that is not a collection.
  template <detail::PortKind kind, class T>
  requires(detail::Writable<kind> && !Collection<T>) void put(const detail::TypedPort<kind, T>& output,
                                                              std::type_identity_t<T> product) {
    detail::HostCell& cell = write(output);
    cell.storage = std::make_shared<T>(std::move(product));
    cell.value = cell.storage.get();
  }

  // Printed the first time and counted in the summary, by its text: keep changing numbers out of it.
  void warn(std::string_view message) const;
  // A line for the job's log, at once and each time, with the event and the module in front.
  void log(std::string_view message) const;

 protected:
  const void* read(const detail::Port& port) const;

 private:
  friend class WorkModule;

  detail::HostCell& write(const detail::Port& port);
  const void* allocatePages(const detail::Port& port, std::size_t rows);
  bool poisonsMemory() const;
  std::span<const std::byte> table(const detail::Port& port) const;
  std::shared_ptr<void>& slotState(const detail::Port& port) const;

  detail::Slot* slot_;
  std::uint32_t node_;
  std::uint32_t position_;
};

// An event whose device work is done. Nothing else can read a pinned result.
class CompletedEvent : public Event {
 public:
  using Event::Event;
  using Event::get;

  template <Collection T>
  ConstView<T> get(const PinnedResult<T>& result) const {
    return detail::readProduct<T>(read(result));
  }
};

}  // namespace penstock
