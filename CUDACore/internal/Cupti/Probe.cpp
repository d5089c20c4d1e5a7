// Subscribes to CUPTI: to the calls that queue work, for who made them, and to the records of that work.

#include <condition_variable>
#include <cstdlib>
#include <thread>

#include "CUDACore/internal/CudaQueue.h"
#include "CUDACore/internal/Cupti/Records.h"
#include "Framework/Error.h"

namespace penstock::gpu {
namespace {

constexpr std::array activityKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                   CUPTI_ACTIVITY_KIND_MEMSET};
constexpr std::size_t bufferBytes = 256 << 10;
constexpr std::chrono::milliseconds flushPeriod{500};
constexpr const char* anotherTool = "another tool, such as nsys or ncu, is watching the GPU, and CUPTI serves only one";

// A profiler that waits for its capture range may not have subscribed yet.
bool runsUnderProfiler() {
  return std::getenv("CUDA_INJECTION64_PATH") != nullptr || std::getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") != nullptr;
}

std::uint64_t nodeId(CUgraphNode node) {
  std::uint64_t id = 0;
  cupti().getGraphNodeId(node, &id);
  return id;
}

CUfunction launchedFunction(CUpti_CallbackId id, const void* parameters) {
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
      return static_cast<const cuLaunchKernel_params*>(parameters)->f;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
      return static_cast<const cuLaunchKernelEx_params*>(parameters)->f;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
      return static_cast<const cuLaunchCooperativeKernel_params*>(parameters)->f;
    default:
      return nullptr;
  }
}

class CuptiProbe : public DeviceProbe {
 public:
  explicit CuptiProbe(DeviceListener listener) : listener_(std::move(listener)) {
    if (runsUnderProfiler()) throw Error(anotherTool);
    const CUptiResult result = cupti().subscribe(&subscriber_, onCallback, this);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) throw Error(anotherTool);
    cupti().check(result, "subscribing");
    try {
      start();
    } catch (...) {
      stop();
      throw;
    }
  }
  CuptiProbe(const CuptiProbe&) = delete;
  CuptiProbe& operator=(const CuptiProbe&) = delete;
  ~CuptiProbe() override { stop(); }

 private:
  void start() {
    becomeCurrent(this);
    cupti().check(cupti().registerClock(timelineNow), "setting its clock");
    cupti().check(cupti().registerBuffers(onBufferWanted, onBufferFilled), "registering buffers");
    watchFunctions(CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_SIZE, driverFunctions_);
    watchFunctions(CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_SIZE, runtimeFunctions_);
    for (const auto id : {CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                          CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING}) {
      cupti().check(cupti().enableCallback(1, subscriber_, CUPTI_CB_DOMAIN_RESOURCE, id), "watching graphs");
    }
    for (const auto kind : activityKinds) cupti().check(cupti().enableActivity(kind), "watching the GPU");
    flusher_ = std::jthread(flushUntilStopped);
  }

  void stop() {
    flusher_ = {};
    cupti().flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    for (const auto kind : activityKinds) cupti().disableActivity(kind);
    cupti().unsubscribe(subscriber_);
    becomeCurrent(nullptr);
  }

  static void becomeCurrent(CuptiProbe* probe) {
    const std::scoped_lock lock(currentMutex);
    current = probe;
    isCuptiWatching = probe != nullptr;
  }

  void watchFunctions(CUpti_CallbackDomain domain, CUpti_CallbackId count, std::vector<ApiFunction>& functions) {
    functions.resize(count);
    for (CUpti_CallbackId id = 1; id < count; ++id) {
      const char* name = nullptr;
      if (cupti().getCallbackName(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
      const ApiFunction& function = functions[id] = ApiFunction(name);
      if (function.queuesWork || (listener_.onCall && (function.waits || function.allocates))) {
        cupti().check(cupti().enableCallback(1, subscriber_, domain, id), name);
      }
    }
  }

  // CUPTI hands over only full buffers by itself, and a thread that seldom launches would keep its own for ever.
  static void flushUntilStopped(const std::stop_token& stopping) {
    std::mutex mutex;
    std::condition_variable_any wake;
    std::unique_lock lock(mutex);
    while (!wake.wait_for(lock, stopping, flushPeriod, [&] { return stopping.stop_requested(); })) cupti().flush(0);
  }

  static void CUPTIAPI onCallback(void* probe, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                  const void* data) noexcept {
    auto& self = *static_cast<CuptiProbe*>(probe);
    if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      self.onGraphNode(
          id, *static_cast<const CUpti_GraphData*>(static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor));
    } else {
      self.onCall(domain == CUPTI_CB_DOMAIN_DRIVER_API, id, *static_cast<const CUpti_CallbackData*>(data));
    }
  }

  void onGraphNode(CUpti_CallbackId id, const CUpti_GraphData& graph) {
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED) {
      reader_.causes().addNode(nodeId(graph.node), currentCause().module);
    } else if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
      reader_.causes().cloneNode(nodeId(graph.originalNode), nodeId(graph.node));
    } else {
      reader_.causes().removeNode(nodeId(graph.node));
    }
  }

  void onCall(bool isDriver, CUpti_CallbackId id, const CUpti_CallbackData& call) {
    thread_local unsigned depth = 0;  // the runtime calls the driver
    const ApiFunction& function = (isDriver ? driverFunctions_ : runtimeFunctions_)[id];
    if (call.callbackSite == CUPTI_API_EXIT) {
      --depth;
      if (!function.queuesWork) return;
      reader_.noteContext(call.context, call.contextUid);
      if (auto* kernel = isDriver ? launchedFunction(id, call.functionParams) : nullptr) {
        reader_.noteKernel(call.symbolName, kernel);
      }
      return;
    }
    if (function.queuesWork) reader_.causes().addLaunch(call.correlationId, currentCause());
    if (depth++ > 0 || !listener_.onCall) return;
    if (function.waits) listener_.onCall(DriverCall::Wait, function.name);
    if (function.allocates) listener_.onCall(DriverCall::Allocation, function.name);
  }

  static void CUPTIAPI onBufferWanted(std::uint8_t** buffer, std::size_t* bytes, std::size_t* mostRecords) noexcept {
    *buffer = new (std::nothrow) std::uint8_t[bufferBytes];
    *bytes = *buffer != nullptr ? bufferBytes : 0;
    *mostRecords = 0;
  }

  static void CUPTIAPI onBufferFilled(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                                      std::size_t /*bytes*/, std::size_t usedBytes) noexcept {
    const std::unique_ptr<std::uint8_t[]> owner(buffer);
    const std::scoped_lock lock(currentMutex);
    if (current == nullptr) return;
    current->reader_.read({buffer, usedBytes});
    std::size_t dropped = 0;
    cupti().getDroppedRecords(context, stream, &dropped);
    if (dropped > 0) current->listener_.onLoss(dropped);
  }

  // The buffer callbacks are given no pointer of ours.
  static inline std::mutex currentMutex;
  static inline CuptiProbe* current = nullptr;

  DeviceListener listener_;
  RecordReader reader_{listener_};
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::vector<ApiFunction> driverFunctions_;  // by callback id
  std::vector<ApiFunction> runtimeFunctions_;
  std::jthread flusher_;
};

std::unique_ptr<DeviceProbe> makeProbe(DeviceListener listener) {
  return std::make_unique<CuptiProbe>(std::move(listener));
}

[[maybe_unused]] const bool probeRegistered = (registerDeviceProbe("cuda", makeProbe), true);

}  // namespace
}  // namespace penstock::gpu
