#include "Plugins/Poseidon/Pipeline/Sector.h"

namespace penstock::poseidon {

void Sector::fail(std::uint64_t column, const std::string& cause) {
  const std::scoped_lock lock(mutex_);
  if (failure_ && failedColumn_ <= column) return;
  failure_ = cause;
  failedColumn_ = column;
}

std::optional<std::string> Sector::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

bool Sector::hasFailedBy(std::uint64_t column) const {
  const std::scoped_lock lock(mutex_);
  return failure_ && failedColumn_ <= column;
}

SectorOutputs* Sector::outputs() {
  const std::scoped_lock lock(mutex_);
  if (wantsOutputs_ && !outputs_) outputs_.emplace(inputs_.paths);
  return outputs_ ? &*outputs_ : nullptr;
}

void Sector::dropOutputs() {
  const std::scoped_lock lock(mutex_);
  wantsOutputs_ = false;
  outputs_.reset();
}

}  // namespace penstock::poseidon
