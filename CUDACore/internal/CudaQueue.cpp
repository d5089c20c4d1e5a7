#include "CUDACore/internal/CudaQueue.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "CUDACore/Launch.h"
#include "CUDACore/WorkStream.h"
#include "Framework/Error.h"

namespace penstock::gpu {
namespace {

std::string describe(cudaError_t status) {
  return fmt::format("{} ({})", cudaGetErrorString(status), cudaGetErrorName(status));
}

// Those after which, by driver_types.h, the process has to be restarted.
bool spoilsContext(cudaError_t status) {
  switch (status) {
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorECCUncorrectable:
    case cudaErrorMpsClientTerminated:
    case cudaErrorExternalDevice:
#if CUDART_VERSION >= 12080
    case cudaErrorContained:
    case cudaErrorTensorMemoryLeak:
#endif
      return true;
    default:
      return false;
  }
}

void require(cudaError_t status) { check(status, "preparing a graph"); }

std::vector<cudaGraphNode_t> nodesOfType(cudaGraph_t graph, cudaGraphNodeType wanted) {
  std::size_t count = 0;
  require(cudaGraphGetNodes(graph, nullptr, &count));
  std::vector<cudaGraphNode_t> nodes(count);
  require(cudaGraphGetNodes(graph, nodes.data(), &count));
  std::erase_if(nodes, [&](cudaGraphNode_t node) {
    cudaGraphNodeType type{};
    require(cudaGraphNodeGetType(node, &type));
    return type != wanted;
  });
  return nodes;
}

bool isBulk(cudaGraphNode_t kernel) {
  cudaKernelNodeAttrValue value{};
  require(cudaGraphKernelNodeGetAttribute(kernel, cudaKernelNodeAttributePriority, &value));
  return value.priority == detail::bulkPriority;
}

// A later kernel outranks an earlier one, so the card finishes one batch before it does much of the next. Otherwise all
// slots advance together, and then all want the link at once. Bulk kernels stay below all others, and fill the gaps.
void favourLaterKernels(std::span<const cudaGraphNode_t> kernels) {
  int greatest = 0;  // the lowest number
  require(cudaDeviceGetStreamPriorityRange(nullptr, &greatest));
  const auto levels = static_cast<std::size_t>(std::max(detail::bulkPriority - greatest, 1));
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    if (isBulk(kernels[index])) continue;
    cudaKernelNodeAttrValue value{};
    value.priority = detail::bulkPriority - 1 - static_cast<int>(index * levels / kernels.size());
    require(cudaGraphKernelNodeSetAttribute(kernels[index], cudaKernelNodeAttributePriority, &value));
  }
}

// Kernels mix well on a multiprocessor only if they agree on how much of its cache is shared memory. This is a hint, so
// a block that needs more still runs, and so does a job whose driver is too old to know it.
void agreeOnSharedMemory([[maybe_unused]] std::span<const cudaGraphNode_t> kernels, [[maybe_unused]] int device) {
#if CUDART_VERSION >= 12050
  constexpr int sharedBytes = 132 * 1024;
  int most = 0;
  require(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerMultiprocessor, device));
  if (most < sharedBytes) return;  // it would leave no cache
  cudaKernelNodeAttrValue value{};
  value.sharedMemCarveout = static_cast<unsigned>(100 * sharedBytes / most);
  for (cudaGraphNode_t kernel : kernels) {
    if (cudaGraphKernelNodeSetAttribute(kernel, cudaLaunchAttributePreferredSharedMemoryCarveout, &value) !=
        cudaSuccess)
      cudaGetLastError();
  }
#endif
}

}  // namespace

unsigned fewBlocks(unsigned blocks, unsigned onEachMultiprocessor) {
  int device = 0;
  int multiprocessors = 0;
  check(cudaGetDevice(&device), "finding the current device");
  check(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device), "counting multiprocessors");
  return std::min(blocks, onEachMultiprocessor * static_cast<unsigned>(multiprocessors));
}

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  if (spoilsContext(status)) throw DeviceFault(describe(status));
  cudaGetLastError();  // so that this thread's next launch is not blamed
  const char* advice = status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion
                           ? "; build again for this GPU, with -DCMAKE_CUDA_ARCHITECTURES=native"
                           : "";
  throw Error(fmt::format("{} failed: {}{}", action, describe(status), advice));
}

cudaStream_t streamOf(const Stream& stream) { return dynamic_cast<CudaQueue&>(stream.queue()).stream(); }

cudaStream_t streamOf(const WorkQueue& queue) { return dynamic_cast<CudaQueue&>(queue.activate()).stream(); }

WorkQueue borrowStream(int device, cudaStream_t stream) {
  return WorkQueue(std::make_shared<CudaQueue>(device, stream));
}

CudaQueue::CudaQueue(int device, QueuePriority priority) : device_(device) {
  check(cudaSetDevice(device_), "selecting the GPU");
  const int rank = detail::bulkPriority - (priority == QueuePriority::Urgent ? 2 : 1);  // lower goes first
  check(cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, rank), "creating a stream");
}

// After a fault these fail, and there is nothing left to do about it.
CudaQueue::~CudaQueue() {
  if (!ownsStream_) return;
  cudaStreamSynchronize(stream_);
  cudaStreamDestroy(stream_);
}

void CudaQueue::activate() { check(cudaSetDevice(device_), "selecting the GPU"); }

void CudaQueue::copyToDevice(std::byte* device, const std::byte* pinned, std::size_t bytes) {
  check(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyHostToDevice, stream_), "copying to the GPU");
}

// Not cudaLaunchHostFunc: that is never called after a device error, and the job would hang.
void CudaQueue::notify(std::function<void()> done) {
  done_ = std::move(done);
  const cudaError_t status = cudaStreamAddCallback(stream_, onStreamDone, this, 0);
  if (status != cudaSuccess) onStreamDone(stream_, status, this);
}

void CudaQueue::onStreamDone(cudaStream_t /*stream*/, cudaError_t status, void* queue) {
  auto& self = *static_cast<CudaQueue*>(queue);
  self.status_ = status;
  std::exchange(self.done_, nullptr)();
}

void CudaQueue::throwIfFaulted() {
  if (status_ != cudaSuccess) throw DeviceFault(describe(status_));
}

void CudaQueue::wait() { check(cudaStreamSynchronize(stream_), "waiting for the GPU"); }

void CudaQueue::record(std::size_t recording, const std::function<void()>& work) {
  check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal), "recording a graph");
  std::exception_ptr interruption;
  try {
    work();
  } catch (...) {
    interruption = std::current_exception();
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream_, &captured);
  const Graph graph(captured, cudaGraphDestroy);
  check(status, "recording a graph");
  if (interruption) std::rethrow_exception(interruption);

  if (isCuptiWatching && !nodesOfType(graph.get(), cudaGraphNodeTypeMemset).empty())
    throw Error("CUPTI 13.0 can crash when a graph with a memset node is launched");
  const std::vector<cudaGraphNode_t> kernels = nodesOfType(graph.get(), cudaGraphNodeTypeKernel);
  favourLaterKernels(kernels);
  if (std::ranges::any_of(kernels, isBulk)) agreeOnSharedMemory(kernels, device_);

  // Growth usually changes only arguments and grids, and updating a graph is much cheaper than building one.
  std::shared_ptr<CUgraphExec_st>& executable = recordings_[recording];
  cudaGraphExecUpdateResultInfo update{};
  if (executable && cudaGraphExecUpdate(executable.get(), graph.get(), &update) == cudaSuccess) return;
  cudaGetLastError();
  cudaGraphExec_t built = nullptr;
  check(cudaGraphInstantiate(&built, graph.get(), cudaGraphInstantiateFlagUseNodePriority), "building a graph");
  executable.reset(built, cudaGraphExecDestroy);
}

void CudaQueue::replay(std::size_t recording) {
  check(cudaGraphLaunch(recordings_.at(recording).get(), stream_), "replaying a graph");
}

// An event may be destroyed while streams still wait for it.
Marker CudaQueue::mark() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating an event");
  Marker marker{{event, cudaEventDestroy}};
  check(cudaEventRecord(event, stream_), "recording an event");
  return marker;
}

void CudaQueue::await(const Marker& marker) {
  check(cudaStreamWaitEvent(stream_, static_cast<cudaEvent_t>(marker.state.get())),
        "making a stream wait for an event");
}

void CudaQueue::copyLines(const LineCopy& lines) {
  const bool hasGaps = lines.lines > 1 && (lines.toPitch != lines.lineBytes || lines.fromPitch != lines.lineBytes);
  check(hasGaps ? cudaMemcpy2DAsync(lines.to, lines.toPitch, lines.from, lines.fromPitch, lines.lineBytes, lines.lines,
                                    cudaMemcpyDefault, stream_)
                : cudaMemcpyAsync(lines.to, lines.from, lines.lineBytes * lines.lines, cudaMemcpyDefault, stream_),
        "copying lines");
}

void CudaQueue::runOnHost(std::function<void()> work) {
  using Work = std::function<void()>;
  const auto runAndFree = [](cudaStream_t /*stream*/, cudaError_t status, void* queued) {
    const std::unique_ptr<Work> owned(static_cast<Work*>(queued));
    if (status == cudaSuccess) (*owned)();
  };
  auto* queued = new Work(std::move(work));
  const cudaError_t status = cudaStreamAddCallback(stream_, runAndFree, queued, 0);
  if (status != cudaSuccess) delete queued;
  check(status, "queueing host work");
}

}  // namespace penstock::gpu
