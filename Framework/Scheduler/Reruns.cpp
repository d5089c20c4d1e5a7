#include "Framework/Scheduler/Reruns.h"

#include <algorithm>
#include <utility>

namespace penstock::detail {

void Reruns::begin(Slot& slot, ChainRun* chains) {
  const Outcome outcome = outcome_.exchange(Outcome::Fine);
  slot.dropResults();
  if (chains != nullptr && outcome != Outcome::Isolate) chains->arena().release();
  if (outcome == Outcome::Isolate) mode_ = std::max(mode_, Mode::Alone);
  if (outcome == Outcome::OnCpu) slot.isRedoneOnCpu = true;
  if (outcome != Outcome::Shrink) return;
  mode_ = Mode::Shrunk;
  slot.freeBuffers();
  if (chains != nullptr) chains->resize(true);
}

void Reruns::endEvents(Slot& slot, ChainRun* chains, bool isBatchOver) {
  outcome_ = Outcome::Fine;
  slot.dropResults();
  if (std::exchange(slot.isRedoneOnCpu, false) || mode_ == Mode::Shrunk) slot.freeBuffers();
  if (chains != nullptr && mode_ == Mode::Shrunk) chains->resize(!isBatchOver);
  if (chains != nullptr) chains->endBatch();
  if (isBatchOver) mode_ = Mode::Whole;
}

}  // namespace penstock::detail
