#include "Plugins/Linalg/Interface/Call.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "CUDACore/Launch.h"
#include "CUDACore/WorkStream.h"
#include "Framework/Error.h"

namespace penstock::linalg {
namespace {

thread_local std::string lastError;

struct WrongArgument {
  int position;
  const char* rule;
};

struct Whereabouts {
  Memory memory = Memory::Host;
  int gpu = 0;
};

#if PENSTOCK_WITH_CUDA

// Until something has loaded the driver there is no GPU memory, and a call for the CPU need not start it.
std::optional<int> currentGpu() {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return std::nullopt;
  dlclose(driver);
  int gpu = 0;
  if (cudaGetDevice(&gpu) == cudaSuccess) return gpu;
  cudaGetLastError();
  return std::nullopt;
}

void restoreGpu(std::optional<int> gpu) {
  if (gpu && gpu != currentGpu()) cudaSetDevice(*gpu);
}

Whereabouts whereIs(const void* address) {
  cudaPointerAttributes attributes{};
  gpu::check(cudaPointerGetAttributes(&attributes, address), "asking where an array is");
  if (attributes.type == cudaMemoryTypeUnregistered) return {};
  return {attributes.type == cudaMemoryTypeHost ? Memory::Pinned : Memory::Device, attributes.device};
}

WorkQueue queueOn(int gpu, void* stream) { return gpu::borrowStream(gpu, static_cast<cudaStream_t>(stream)); }

#else

std::optional<int> currentGpu() { return std::nullopt; }
void restoreGpu(std::optional<int> /*gpu*/) {}
Whereabouts whereIs(const void* /*address*/) { return {}; }
WorkQueue queueOn(int /*gpu*/, void* /*stream*/) { throw Error("this Penstock was built without CUDA"); }

#endif

}  // namespace

void requireArgument(bool isRight, int position, const char* rule) {
  if (!isRight) throw WrongArgument{position, rule};
}

std::int64_t guarded(const std::function<std::int64_t()>& work) noexcept {
  const std::optional<int> gpu = currentGpu();
  std::int64_t info = PENSTOCK_LINALG_FAILED;
  try {
    info = work();
    lastError = info == 0 ? "" : fmt::format("the leading minor of order {} is not positive definite", info);
  } catch (const WrongArgument& wrong) {
    info = -wrong.position;
    lastError = fmt::format("argument {} is wrong: {}", wrong.position, wrong.rule);
  } catch (const std::exception& error) {
    lastError = error.what();
  }
  restoreGpu(gpu);
  return info;
}

Call::Call(penstock_linalg_context* context, void* stream)
    : context_(context), stream_(stream), currentGpu_(currentGpu()) {
  requireArgument(context != nullptr, 1, "the context is null");
  lock_ = std::unique_lock(context->mutex);
  if (stream != nullptr && !currentGpu_) throw Error("a stream was given, but this process uses no GPU; pass NULL");
}

Memory Call::locate(const Footprint& array, int position) {
  requireArgument(array.isWithinLimit(), position, "an array would span 2^60 bytes or more");
  const auto bytes = static_cast<std::size_t>(array.bytes());
  if (bytes == 0) return Memory::Host;
  requireArgument(array.start != nullptr, position, "an array is null");
  if (!currentGpu_) return Memory::Host;
  const Whereabouts first = whereIs(array.start);
  const Whereabouts last = whereIs(static_cast<const std::byte*>(array.start) + bytes - 1);
  if (first.memory != Memory::Device) return first.memory == last.memory ? first.memory : Memory::Host;
  requireArgument(last.memory == Memory::Device, position, "an array reaches past its device memory");
  const DeviceChoice& choice = context_->choice;
  requireArgument(choice.backend != "cpu" && std::ranges::count(choice.devices, first.gpu) > 0, position,
                  "an array is on a GPU that is not among the context's devices");
  requireArgument(gpu_.value_or(first.gpu) == first.gpu, position, "the arrays are on different GPUs");
  gpu_ = first.gpu;
  return Memory::Device;
}

DenseSolver& Call::solver() {
  Resources resources{context_->choice};
  if (gpu_) std::erase_if(resources.devices, [this](int index) { return index != gpu_; });
  if (resources.backend == "cpu") awaitCaller();
  if (!context_->solver || resources.devices != context_->solverDevices) {
    context_->solver.reset();
    context_->solver = makeDenseSolver(resources);
    context_->solverDevices = resources.devices;
  }
  return *context_->solver;
}

// Device memory with no stream follows the default one, as the libraries do.
WorkQueue* Call::caller() {
  if (!caller_ && (stream_ != nullptr || gpu_)) caller_ = queueOn(gpu_ ? *gpu_ : currentGpu_.value_or(0), stream_);
  return caller_ ? &*caller_ : nullptr;
}

void Call::awaitCaller() {
  if (caller() != nullptr) caller()->wait();
}

void Call::finish() {
  if (stream_ == nullptr) awaitCaller();
}

}  // namespace penstock::linalg

using penstock::linalg::guarded;
using penstock::linalg::requireArgument;

int64_t penstock_linalg_create(penstock_linalg_context** context, const int* devices, int device_count,
                               size_t memory_cap) {
  return guarded([&] {
    requireArgument(context != nullptr, 1, "there is no place for the context");
    *context = nullptr;
    requireArgument(device_count >= 0, 3, "the number of devices is negative");
    requireArgument(device_count == 0 || devices != nullptr, 2, "the list of devices is null");
    auto made = std::make_unique<penstock_linalg_context>();
    made->choice = {device_count > 0 ? "cuda" : "cpu", {devices, devices + device_count}};
    if (memory_cap > 0) made->choice.memoryCap = memory_cap;
    for (const int index : made->choice.devices) {
      requireArgument(index >= 0, 2, "devices are numbered from 0");
      const penstock::WorkDevice mustOpen("cuda", index);
    }
    *context = made.release();
    return 0;
  });
}

void penstock_linalg_destroy(penstock_linalg_context* context) {
  guarded([&] {
    delete context;
    return 0;
  });
}

const char* penstock_linalg_last_error() { return penstock::linalg::lastError.c_str(); }
