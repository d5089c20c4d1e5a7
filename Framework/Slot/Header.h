#pragma once

#include <cstddef>
#include <cstdint>

#include "Framework/DeviceView.h"
#include "Framework/Plan/Plan.h"

namespace penstock::detail {

// Where things are in a slot's header, on the device or in a pinned copy. It goes in with a chain's inputs and comes
// back with its outputs.
class Header {
 public:
  Header() = default;
  Header(const Plan& plan, std::uint32_t maxEvents)
      : rooms_(plan.rooms.size()), statuses_(maxEvents), tables_(plan.tables.size()) {}

  Header at(std::byte* base) const {
    Header placed = *this;
    placed.base_ = base;
    return placed;
  }

  std::byte* base() const { return base_; }
  // The part that comes back.
  std::size_t resultBytes() const { return (1 + rooms_ + statuses_) * sizeof(HeaderWord); }
  std::size_t bytes() const { return countingStart() + (statuses_ + 1) * sizeof(std::uint32_t); }

  std::uint32_t* eventCount() const { return reinterpret_cast<std::uint32_t*>(base_); }
  HeaderWord* claims() const { return reinterpret_cast<HeaderWord*>(base_) + 1; }
  HeaderWord* statuses() const { return claims() + rooms_; }
  TableAddress* tables() const { return reinterpret_cast<TableAddress*>(statuses() + statuses_); }
  // 0, 1, 2 and so on: the offsets of a collection with one row for each event.
  std::uint32_t* counting() const { return reinterpret_cast<std::uint32_t*>(base_ + countingStart()); }

 private:
  std::size_t countingStart() const { return aligned(resultBytes() + tables_ * sizeof(TableAddress)); }

  std::byte* base_ = nullptr;
  std::size_t rooms_ = 0;
  std::size_t statuses_ = 0;
  std::size_t tables_ = 0;
};

}  // namespace penstock::detail
