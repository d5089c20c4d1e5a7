#pragma once

#include <functional>

#include "Framework/EventBatch.h"
#include "Framework/Slot/Slot.h"

namespace penstock::detail {

// Keeps a slot's products as they are until the result is destroyed. Null if the slot cannot be spared.
using SlotHolder = std::function<std::shared_ptr<void>()>;

struct BatchContents {
  struct Product {
    std::string name;
    std::uint32_t id;
    const Schema* schema;
    std::vector<std::uint64_t> offsets{0};
    UntypedView view{};
    std::shared_ptr<const void> copy{};  // null if the rows lie in the slot
    std::optional<int> device{};
  };

  std::vector<std::uint64_t> numbers;
  std::vector<EventId> ids;
  std::vector<SkippedEvent> skipped;
  std::vector<EventBatch::Rejection> rejected;
  std::vector<Product> products;

  SlotHolder holdSlot;  // empty once it is retained
  std::shared_ptr<void> hold;
  std::shared_ptr<const void> job;  // which the schemas belong to
};

// Copies a product that stays on the device, for the events at those positions.
using DeviceCopier =
    std::function<BatchContents::Product(std::uint32_t product, const std::vector<std::uint32_t>& positions)>;

// The position up to which, from `first`, the sink at this node can see the slot's events without a copy.
std::uint32_t endOfAdjoiningRows(Slot& slot, std::uint32_t node, const EventSelection& leftOut, std::uint32_t first);

// What that sink is to see of the events from position `first` up to `end`.
std::shared_ptr<BatchContents> gatherBatch(Slot& slot, std::uint32_t node, const EventSelection& leftOut,
                                           std::uint32_t first, std::uint32_t end, const DeviceCopier& copyOnDevice);

}  // namespace penstock::detail
