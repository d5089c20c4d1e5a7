#include "Plugins/Linalg/Interface/Call.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <future>

#if PENSTOCK_WITH_CUDA
#include <cuda.h>
#endif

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

// The runtime starts the driver, and opens GPU 0, on almost any call. So questions go to the driver itself, and only
// if something else has loaded it.
template <class Function, class... Arguments>
bool askDriver(const char* name, Arguments... arguments) {
  const std::unique_ptr<void, int (*)(void*)> driver(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), dlclose);
  return driver && reinterpret_cast<Function*>(dlsym(driver.get(), name))(arguments...) == CUDA_SUCCESS;
}

// The thread's CUDA context, if it has one, is current again when this ends.
class KeptContext {
 public:
  KeptContext() { askDriver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent", &context_); }
  KeptContext(const KeptContext&) = delete;
  KeptContext& operator=(const KeptContext&) = delete;
  ~KeptContext() {
    if (context_ != nullptr) askDriver<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent", context_);
  }

  // The runtime remembers a thread's last GPU, and cannot be made to forget it. So a thread that has chosen none hands
  // the work to another, unless it names its own stream.
  bool needsOtherThread(void* stream) const { return context_ == nullptr && stream != cudaStreamPerThread; }

 private:
  CUcontext context_ = nullptr;
};

Whereabouts whereIs(const void* address) {
  unsigned type = 0;
  unsigned isManaged = 0;
  int gpu = 0;
  std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                       CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> answers{&type, &isManaged, &gpu};
  askDriver<decltype(cuPointerGetAttributes)>("cuPointerGetAttributes", questions.size(), questions.data(),
                                              answers.data(), reinterpret_cast<CUdeviceptr>(address));
  if (type == 0) return {};
  return {type == CU_MEMORYTYPE_HOST && isManaged == 0 ? Memory::Pinned : Memory::Device, gpu};
}

// Nothing for a default stream, if the thread has no GPU.
std::optional<int> gpuOfStream(void* stream) {
  CUcontext owner = nullptr;
  CUdevice gpu = 0;
  const bool isKnown = askDriver<decltype(cuStreamGetCtx)>("cuStreamGetCtx", static_cast<CUstream>(stream), &owner) &&
                       askDriver<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent_v2", owner) &&
                       askDriver<decltype(cuCtxGetDevice)>("cuCtxGetDevice", &gpu) &&
                       askDriver<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent_v2", &owner);
  return isKnown ? std::optional(gpu) : std::nullopt;
}

WorkQueue queueOn(int gpu, void* stream) { return gpu::borrowStream(gpu, static_cast<cudaStream_t>(stream)); }

#else

struct KeptContext {
  static bool needsOtherThread(void* /*stream*/) { return false; }
};
std::optional<int> gpuOfStream(void* /*stream*/) { return std::nullopt; }
Whereabouts whereIs(const void* /*address*/) { return {}; }
WorkQueue queueOn(int /*gpu*/, void* /*stream*/) { throw Error("this Penstock was built without CUDA"); }

#endif

bool usesGpus(const penstock_linalg_context* context) { return context != nullptr && context->choice.backend != "cpu"; }

std::int64_t infoOf(bool needsGpus, void* stream, const std::function<std::int64_t()>& work) noexcept {
  const KeptContext kept;
  std::int64_t info = PENSTOCK_LINALG_FAILED;
  try {
    info = needsGpus && kept.needsOtherThread(stream) ? std::async(std::launch::async, work).get() : work();
    lastError = info == 0 ? "" : fmt::format("the leading minor of order {} is not positive definite", info);
  } catch (const WrongArgument& wrong) {
    info = -wrong.position;
    lastError = fmt::format("argument {} is wrong: {}", wrong.position, wrong.rule);
  } catch (const std::exception& error) {
    lastError = error.what();
  }
  return info;
}

}  // namespace

void requireArgument(bool isRight, int position, const char* rule) {
  if (!isRight) throw WrongArgument{position, rule};
}

std::int64_t guarded(penstock_linalg_context* context, void* stream,
                     const std::function<std::int64_t(Call&)>& work) noexcept {
  return infoOf(usesGpus(context) || stream != nullptr, stream, [&] {
    Call call(context, stream);
    return work(call);
  });
}

Call::Call(penstock_linalg_context* context, void* stream) : context_(context), stream_(stream) {
  requireArgument(context != nullptr, 1, "the context is null");
  lock_ = std::unique_lock(context->mutex);
}

Memory Call::locate(const Footprint& array, int position) {
  requireArgument(array.isWithinLimit(), position, "an array would span 2^60 bytes or more");
  const auto bytes = static_cast<std::size_t>(array.bytes());
  if (bytes == 0) return Memory::Host;
  requireArgument(array.start != nullptr, position, "an array is null");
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
  if (!caller_ && (stream_ != nullptr || gpu_)) {
    std::optional<int> owner = gpu_ ? gpu_ : gpuOfStream(stream_);
    if (!owner && usesGpus(context_)) owner = context_->choice.devices.front();
    if (!owner) throw Error("a stream was given, but this thread uses no GPU; pass NULL");
    caller_ = queueOn(*owner, stream_);
  }
  return caller_ ? &*caller_ : nullptr;
}

void Call::awaitCaller() {
  if (caller() != nullptr) caller()->wait();
}

void Call::finish() {
  if (stream_ == nullptr) awaitCaller();
}

}  // namespace penstock::linalg

using penstock::linalg::infoOf;
using penstock::linalg::requireArgument;

int64_t penstock_linalg_create(penstock_linalg_context** context, const int* devices, int device_count,
                               size_t memory_cap) {
  return infoOf(device_count > 0, nullptr, [&] {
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
  infoOf(penstock::linalg::usesGpus(context), nullptr, [&] {
    delete context;
    return 0;
  });
}

const char* penstock_linalg_last_error() { return penstock::linalg::lastError.c_str(); }
