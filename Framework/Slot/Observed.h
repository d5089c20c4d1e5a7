#pragma once

#include "Framework/Slot/Slot.h"
#include "Framework/Timeline/Observer.h"

namespace penstock::detail {

// Its scope is a span of a slot's work.
class Observed {
 public:
  static constexpr std::uint32_t noNode = ~std::uint32_t{0};
  static constexpr std::uint32_t wholeBatch = ~std::uint32_t{0};

  Observed(Phase phase, const Slot& slot, std::uint32_t node = noNode, std::uint32_t position = wholeBatch)
      : isOpen_(!observers.empty()) {
    if (isOpen_) open(phase, slot, node, position);
  }
  Observed(const Observed&) = delete;
  Observed& operator=(const Observed&) = delete;
  ~Observed() {
    if (isOpen_) closeSpan();
  }

 private:
  static void open(Phase phase, const Slot& slot, std::uint32_t node, std::uint32_t position);

  bool isOpen_;
};

// Marks the moment at which a slot's queue calls back.
void observeCallback(const Slot& slot);

}  // namespace penstock::detail
