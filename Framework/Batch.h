#pragma once

#include <span>
#include <vector>

#include "Framework/DeviceView.h"
#include "Framework/Event.h"

namespace penstock {

class Queue;
namespace detail {

struct Workspace;

struct DeviceProduct {
  std::byte* columns = nullptr;
  std::uint32_t* offsets = nullptr;  // null until created
  std::uint32_t room = 0;
};

}  // namespace detail

// A collection on the device that is known only by its column list.
struct AnyDeviceView {
  std::vector<void*> columns;
  DeviceRows rows;
};

// For code that cannot include CUDA's headers.
struct NativeStream {
  int device = -1;            // -1 if the device's memory is the host's
  std::uintptr_t handle = 0;  // a cudaStream_t
};

// All that a device algorithm needs: a slot's queue, and scratch memory.
class Stream {
 public:
  explicit Stream(detail::Workspace& space) : space_(&space) {}

  Queue& queue() const;  // internal
  NativeStream native() const;
  // The most events that the batch can hold. Size launches by it; kernels read the true count.
  std::uint32_t maxEvents() const;

  // Uninitialised device memory for the work that this acquire queues. The next module reuses it.
  template <class T>
  T* scratch(std::size_t count) {
    return reinterpret_cast<T*>(allocateScratch(count, sizeof(T), false));
  }
  template <class T>
  T* zeroedScratch(std::size_t count) {
    return reinterpret_cast<T*>(allocateScratch(count, sizeof(T), true));
  }

 protected:
  detail::Workspace& space() const { return *space_; }

 private:
  std::byte* allocateScratch(std::size_t count, std::size_t elementBytes, bool zeroed);

  detail::Workspace* space_;
};

// The events of one slot that have passed the module's filters, as acquire sees them.
class Batch : public Stream {
 public:
  Batch(detail::Workspace& space, std::uint32_t node) : Stream(space), node_(node) {}

  template <Collection T>
  ConstDeviceView<T> get(const Input<T>& input) const {
    return viewOf<T>(find(input));
  }

  template <class Record>
  DeviceTable<Record> get(const Conditions<Record>& conditions) const {
    return {tableAddress(conditions)};
  }

  // A table that the module itself published in prepare, for parameters that are too many to pass by value.
  template <class Record>
  DeviceTable<Record> get(const ConditionsOutput<Record>& own) const {
    return {tableAddress(own)};
  }

  template <class T>
  T& get(const SlotState<T>& state) const {
    return detail::createOnce<T>(slotState(state));
  }

  AnyDeviceView get(const AnyInput& input) const;
  DeviceRoom get(const Room& room) const;
  DeviceFailure get(const Failure& failure) const;

  // An output with room for `rows` in all. A kernel must write its offsets, from 0 to events() inclusive.
  template <detail::PortKind kind, Collection T>
  requires(kind == detail::PortKind::Output ||
           kind == detail::PortKind::PinnedResult) DeviceView<T> create(const detail::TypedPort<kind, T>& output,
                                                                        std::size_t rows) {
    return viewOf<T>(allocate(output, rows, nullptr));
  }

  // An output with one row for each row of another collection, whose offsets it shares.
  template <detail::PortKind kind, Collection T>
  requires(kind == detail::PortKind::Output ||
           kind == detail::PortKind::PinnedResult) DeviceView<T> create(const detail::TypedPort<kind, T>& output,
                                                                        DeviceRows like) {
    return viewOf<T>(allocate(output, like.room, like.offsets));
  }

  AnyDeviceView create(const AnyOutput& output, DeviceRows like);

  // For `like`: one row for each event, as a Decision has.
  DeviceRows oneRowEach() const;

  // The rest lets launches depend on the events, so a chain that uses any of it is never replayed as a graph.

  std::uint32_t size() const;
  // For HostInputs, conditions on the host and warnings.
  const Event event(std::uint32_t position) const;  // NOLINT(readability-const-return-type): bars create()
  // For a library that must know its sizes on the host: blocks the worker until the queued work is done, and gives
  // where each event's rows start, then their total. It is empty if a room has overflowed; then queue nothing.
  std::span<const std::uint32_t> waitForOffsets(DeviceRows rows);
  // Copies host values into scratch, through pinned memory.
  template <class T>
  requires std::is_trivially_copyable_v<T>
  const T* upload(std::span<const T> values) { return reinterpret_cast<const T*>(uploadBytes(std::as_bytes(values))); }

 private:
  template <Collection T>
  DeviceView<T> viewOf(const detail::DeviceProduct& product) const {
    typename T::template Columns<false> columns{};
    detail::pointAtColumns(schemaOf<T>(), product.columns, product.room, &columns);
    return {columns, {eventCount(), product.offsets, product.room}};
  }

  const std::uint32_t* eventCount() const;
  std::shared_ptr<void>& slotState(const detail::Port& port) const;
  const detail::DeviceProduct& find(const detail::Port& port) const;
  const detail::DeviceProduct& allocate(const detail::Port& port, std::size_t rows, const std::uint32_t* sharedOffsets);
  const detail::TableAddress* tableAddress(const detail::Port& port) const;
  const std::byte* uploadBytes(std::span<const std::byte> bytes);

  std::uint32_t node_;
};

}  // namespace penstock
