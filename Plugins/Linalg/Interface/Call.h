#pragma once

#include <functional>
#include <mutex>

#include "Plugins/Linalg/Dense/DenseSolver.h"
#include "Plugins/Linalg/Interface/Footprint.h"
#include "Plugins/Linalg/Interface/penstock_linalg.h"

struct penstock_linalg_context {
  std::mutex mutex;
  penstock::DeviceChoice choice;
  // Made on first use, and again if a call needs other devices.
  std::unique_ptr<penstock::linalg::DenseSolver> solver;
  std::vector<int> solverDevices;
};

namespace penstock::linalg {

// Ends the call with -position unless the argument is right.
void requireArgument(bool isRight, int position, const char* rule);

class Call;

// Turns exceptions into LAPACK's info and the last error, and leaves the thread's choice of GPU as it was.
std::int64_t guarded(penstock_linalg_context* context, void* stream,
                     const std::function<std::int64_t(Call&)>& work) noexcept;

// One call of the C interface: where its arrays are, and what runs it.
class Call {
 public:
  Call(penstock_linalg_context* context, void* stream);

  // Where the argument at `position` is. All device memory of a call must be on one of its GPUs.
  Memory locate(const Footprint& array, int position);
  // The GPU that holds its arrays, if any does.
  std::optional<int> gpu() const { return gpu_; }

  // These come after every locate.
  DenseSolver& solver();
  // Null if the call has nothing to do with a stream.
  WorkQueue* caller();
  // Before the host works on the arrays.
  void awaitCaller();
  // Waits unless the user gave a stream.
  void finish();

 private:
  penstock_linalg_context* context_;
  std::unique_lock<std::mutex> lock_;
  void* stream_;
  std::optional<int> gpu_;
  std::optional<WorkQueue> caller_;
};

}  // namespace penstock::linalg
