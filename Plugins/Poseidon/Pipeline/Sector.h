#pragma once

#include "Framework/Error.h"
#include "Plugins/Poseidon/Sector/Inputs.h"
#include "Plugins/Poseidon/Sector/Outputs.h"

namespace penstock::poseidon {

// One sector of a job's queue, shared by all its runs. A fault ends this sector and leaves the others alone.
class Sector {
 public:
  explicit Sector(SectorInputs inputs) : inputs_(std::move(inputs)) {}

  const SectorInputs& inputs() const { return inputs_; }

  // Does `work` for the run that starts at `column`, unless the sector has failed by then. True if it succeeded.
  // Earlier runs go on, so the fault that is kept is the first in the sector, whatever the order of the threads.
  template <class Work>
  bool attempt(std::uint64_t column, Work work) {
    try {
      if (hasFailedBy(column)) return false;
      work();
      return true;
    } catch (const Error& error) {
      fail(column, error.what());
      return false;
    }
  }
  void fail(std::uint64_t column, const std::string& cause);
  std::optional<std::string> failure() const;

  // Only the output that will finish the files asks for them, so a job without it writes nothing.
  void wantOutputs() { wantsOutputs_ = true; }
  // Made at the first call; null if they are not wanted.
  SectorOutputs* outputs();
  // For when no run of the sector is in flight any more.
  void dropOutputs();

 private:
  bool hasFailedBy(std::uint64_t column) const;

  SectorInputs inputs_;
  bool wantsOutputs_ = false;
  mutable std::mutex mutex_;
  std::optional<SectorOutputs> outputs_;
  std::optional<std::string> failure_;
  std::uint64_t failedColumn_ = 0;
};

}  // namespace penstock::poseidon
