#include "Framework/Slot/SharedPages.h"

#include <algorithm>

namespace penstock::detail {

std::shared_ptr<std::byte> pinRows(DeviceContext& context, std::size_t bytes) {
  return context.setAside(MemoryKind::Pinned, bytes, "a slot's pinned rows",
                          "raise --memory, or lower --streams or --batch");
}

// A new block is for a whole batch of events like those so far, with a third to spare.
std::byte* SharedPages::take(DeviceContext& context, std::size_t bytes, std::size_t events) {
  const std::scoped_lock lock(mutex_);
  takenBytes_ += bytes;
  ++takers_;
  if (used_ + bytes > size_) {
    const std::size_t expected = std::max(takenBytes_ / takers_ * events, takenBytes_);
    if (takers_ == 1) blocks_.clear();
    size_ = used_ = 0;
    blocks_.push_back(pinRows(context, expected + expected / 3));
    size_ = expected + expected / 3;
  }
  used_ += bytes;
  return blocks_.back().get() + (used_ - bytes);
}

void SharedPages::rewind() {
  if (blocks_.size() > 1) blocks_.erase(blocks_.begin(), blocks_.end() - 1);
  used_ = takenBytes_ = takers_ = 0;
}

void SharedPages::free() {
  blocks_.clear();
  size_ = 0;
  rewind();
}

}  // namespace penstock::detail
