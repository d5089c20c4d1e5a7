#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "Framework/Memory/DeviceContext.h"

namespace penstock::detail {

// The pinned rows that a slot's small events have of one product. Each call that pins memory holds up all others of
// the driver, so the events of a batch share blocks.
class SharedPages {
 public:
  static constexpr std::size_t mostForEvent = 1 << 20;

  // For one of a batch's `events`, until the next `rewind`. Any thread may call it.
  std::byte* take(DeviceContext& context, std::size_t bytes, std::size_t events);
  void rewind();
  void free() { blocks_.clear(); }
  std::size_t bytes() const;

 private:
  struct Block {
    std::shared_ptr<std::byte> memory;
    std::size_t size;
    std::size_t used;
  };

  std::mutex mutex_;
  std::vector<Block> blocks_;
  std::size_t takers_ = 0;
};

// Under the job's budget.
std::shared_ptr<std::byte> pinRows(DeviceContext& context, std::size_t bytes);

}  // namespace penstock::detail
