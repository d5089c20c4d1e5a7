#pragma once

// What a kernel is handed, by value. All that changes between batches is behind these pointers, in the slot's header,
// so the arguments of a launch stay the same and the launch can be replayed.

#include "Framework/Collection.h"

namespace penstock {

// The rows of all events of a batch, one event after another.
template <class Offset>
struct BasicDeviceRows {
  const std::uint32_t* eventCount;  // internal
  Offset* offsets;     // where each event starts, then the total; whoever creates the collection writes them
  std::uint32_t room;  // the only member that the host may read

  // Zero from the moment that any room of the chain overflows, so that later kernels do nothing.
  PENSTOCK_HOST_DEVICE std::uint32_t events() const { return *eventCount; }
  PENSTOCK_HOST_DEVICE std::uint32_t begin(std::uint32_t event) const { return offsets[event]; }
  PENSTOCK_HOST_DEVICE std::uint32_t end(std::uint32_t event) const { return offsets[event + 1]; }
  PENSTOCK_HOST_DEVICE std::uint32_t size() const {
    const std::uint32_t count = events();
    return count == 0 ? 0 : offsets[count];
  }
};
using DeviceRows = BasicDeviceRows<const std::uint32_t>;

// `view.x[row]` counts rows over the batch; `view.event(e).x[row]` counts them within one event.
template <Collection T>
struct DeviceView : T::template Columns<false>, BasicDeviceRows<std::uint32_t> {
  PENSTOCK_HOST_DEVICE operator DeviceRows() const { return {eventCount, offsets, room}; }

  PENSTOCK_HOST_DEVICE View<T> event(std::uint32_t position) const {
    return {this->fromRow(begin(position)), end(position) - begin(position)};
  }
};

template <Collection T>
struct ConstDeviceView : T::template Columns<true>, DeviceRows {
  ConstDeviceView() = default;
  PENSTOCK_HOST_DEVICE ConstDeviceView(const DeviceView<T>& view)
      : T::template Columns<true>(view.template fromRow<true>(0)), DeviceRows(view) {}

  PENSTOCK_HOST_DEVICE ConstView<T> event(std::uint32_t position) const {
    return {this->fromRow(begin(position)), end(position) - begin(position)};
  }
};

namespace detail {

using HeaderWord = unsigned long long;  // the type that CUDA's 64-bit atomics take

struct TableAddress {
  const void* records;
  std::size_t size;
};

PENSTOCK_HOST_DEVICE inline void raiseTo(HeaderWord* word, HeaderWord value) {
#ifdef __CUDA_ARCH__
  atomicMax(word, value);
#else
  *word = value > *word ? value : *word;
#endif
}

}  // namespace detail

// A table of conditions on the device.
template <class Record>
struct DeviceTable {
  const detail::TableAddress* address;

  PENSTOCK_HOST_DEVICE const Record* data() const { return static_cast<const Record*>(address->records); }
  PENSTOCK_HOST_DEVICE std::size_t size() const { return address->size; }
  PENSTOCK_HOST_DEVICE const Record& operator[](std::size_t index) const { return data()[index]; }
};

// Rows, for the whole batch, of something whose size only the device learns.
struct DeviceRoom {
  std::uint32_t rows;
  detail::HeaderWord* largestClaim;
  std::uint32_t* eventCount;  // internal

  // Says that the batch needs `needed` rows. On false, write none past `rows`: the chain is redone with more.
  // events() then drops to zero at once, so a kernel that claims and has barriers must read it once for its block.
  PENSTOCK_HOST_DEVICE bool claim(std::uint64_t needed) const {
    detail::raiseTo(largestClaim, needed);
    if (needed > rows) *eventCount = 0;
    return needed <= rows;
  }
};

// Lets a kernel fail one event with its module's message. Leave that event no rows, and go on with the others.
struct DeviceFailure {
  detail::HeaderWord* statuses;
  std::uint32_t precedence;  // internal: higher for earlier modules, so that the first cause is the one kept

  PENSTOCK_HOST_DEVICE void raise(std::uint32_t event) const { detail::raiseTo(statuses + event, precedence); }
};

}  // namespace penstock
