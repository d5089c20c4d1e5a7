#include <fmt/format.h>

#include <future>

#include "CUDACore/Launch.h"
#include "CUDACore/internal/Architectures.h"
#include "CUDACore/internal/CudaQueue.h"
#include "CUDACore/internal/PinnedMemory.h"
#include "Framework/Error.h"

namespace penstock::gpu {
namespace {

class CudaDevice : public Device {
 public:
  // Starting a context takes a good part of a second, in which the job's components can prepare.
  CudaDevice(int index, unsigned flags) : index_(index) {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, index), "asking for the GPU's properties");
    name_ = properties.name;
    started_ = std::async(std::launch::async, [index, flags] {
      return cudaInitDevice(index, flags, flags != 0 ? cudaInitDeviceFlagsAreValid : 0);
    });
  }

  std::string name() const override { return name_; }

  std::size_t freeBytes() const override {
    std::size_t unused = 0;
    std::size_t all = 0;
    select();
    check(cudaMemGetInfo(&unused, &all), "asking for the GPU's free memory");
    return unused;
  }

  std::unique_ptr<Queue> makeQueue() override {
    select();
    return std::make_unique<CudaQueue>(index_);
  }
  std::unique_ptr<Queue> makeUrgentQueue() override {
    select();
    return std::make_unique<CudaQueue>(index_, QueuePriority::Urgent);
  }

  std::byte* allocate(MemoryKind kind, std::size_t bytes) override {
    select();
    void* memory = nullptr;
    const cudaError_t status = kind == MemoryKind::Device ? cudaMalloc(&memory, bytes) : allocatePinned(&memory, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "allocating memory");
    return static_cast<std::byte*>(memory);
  }

  // This can only fail after a fault, which is reported where it is met.
  void free(MemoryKind kind, std::byte* memory) noexcept override {
    cudaSetDevice(index_);
    kind == MemoryKind::Device ? static_cast<void>(cudaFree(memory)) : freePinned(memory);
  }

  std::shared_ptr<void> pin(std::span<std::byte> pages) override {
    select();
    if (!pinInPlace(pages)) return nullptr;
    return {pages.data(), [index = index_](void* start) {
              cudaSetDevice(index);
              cudaHostUnregister(start);
            }};
  }

 private:
  void select() const {
    check(started_.get(), "starting the GPU");
    check(cudaSetDevice(index_), "selecting the GPU");
  }

  int index_;
  std::shared_future<cudaError_t> started_;
  std::string name_;
};

class CudaBackend : public Backend {
 public:
  std::optional<std::string> whyUnavailable() const override {
    int devices = 0;
    const cudaError_t status = cudaGetDeviceCount(&devices);
    if (status == cudaSuccess && devices > 0) {
      for (int index = 0; index < devices; ++index) {
        if (!whyUnusable(index)) return std::nullopt;
      }
      return whyUnusable(0);
    }
    cudaGetLastError();
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0) return "no NVIDIA driver is installed";
    if (status == cudaErrorInsufficientDriver) {
      return fmt::format("the NVIDIA driver is for CUDA {}, and this build needs {}", driver / 1000,
                         CUDART_VERSION / 1000);
    }
    return fmt::format("CUDA found no GPU ({})", cudaGetErrorString(status));
  }

  int deviceCount() const override {
    int devices = 0;
    check(cudaGetDeviceCount(&devices), "counting the GPUs");
    return devices;
  }

  // It makes no context. If the card cannot be asked, opening it gives the cause.
  std::optional<std::string> whyUnusable(int index) const override {
    constexpr int oldestSupported = 75;
    int major = 0;
    int minor = 0;
    if (cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index) != cudaSuccess ||
        cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index) != cudaSuccess) {
      cudaGetLastError();
      return std::nullopt;
    }
    const int card = 10 * major + minor;
    if (card >= oldestArchitecture()) return std::nullopt;
    const std::string start = fmt::format("GPU {} has compute capability {}.{}", index, major, minor);
    if (card < oldestSupported) return start + ", and Penstock needs 7.5 (Turing) or later";
    return fmt::format("{}, and this build is for later cards; build again with -DCMAKE_CUDA_ARCHITECTURES={}", start,
                       card);
  }

  // By default, a thread that waits for the device spins.
  std::unique_ptr<Device> open(int index) const override { return openWith(index, cudaDeviceScheduleBlockingSync); }
  std::unique_ptr<Device> openAsItIs(int index) const override { return openWith(index, 0); }

 private:
  std::unique_ptr<Device> openWith(int index, unsigned flags) const {
    const int devices = deviceCount();
    if (index >= devices) {
      throw Error(fmt::format("there is no GPU {}: CUDA sees {}, numbered from 0; change --devices", index, devices));
    }
    if (const auto why = whyUnusable(index)) throw Error(*why + ". --devices chooses another");
    return std::make_unique<CudaDevice>(index, flags);
  }
};

[[maybe_unused]] const bool registered = (registerBackend("cuda", std::make_shared<CudaBackend>()), true);

}  // namespace
}  // namespace penstock::gpu
