// Later versions of a record only add to its end, so the ones read here serve CUDA 12 and 13 alike.

#include "CUDACore/internal/Cupti/Records.h"

#include <dlfcn.h>

#include "CUDACore/internal/KernelName.h"

namespace penstock::gpu {
namespace {

std::string_view lastingName(const char* mangled) {
  static std::mutex mutex;
  static std::map<std::string, std::string, std::less<>> names;
  const std::scoped_lock lock(mutex);
  auto found = names.find(mangled);
  if (found == names.end()) found = names.emplace(mangled, stableKernelName(mangled)).first;
  return found->second;
}

const char* copyName(std::uint8_t kind) {
  if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD) return "copy to device";
  if (kind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH) return "copy to host";
  return kind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOH ? "copy within host" : "copy within device";
}

DeviceWork copyOf(const CUpti_ActivityMemcpy5& record) {
  DeviceWork work;
  work.kind = DeviceWork::Kind::Copy;
  work.name = copyName(record.copyKind);
  work.bytes = record.bytes;
  work.usesPageableMemory =
      record.srcKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE || record.dstKind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
  return work;
}

DeviceWork fillOf(const CUpti_ActivityMemset4& record) {
  DeviceWork work;
  work.kind = DeviceWork::Kind::Fill;
  work.name = "fill";
  work.bytes = record.bytes;
  return work;
}

// A record gives 0 even for a kernel with a stack, so the driver is asked. It is not linked, since a build must start
// without it. A launch takes a function or a kernel under the one type.
std::uint32_t askLocalBytes(CUfunction function) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  static const auto ofFunction = reinterpret_cast<decltype(&cuFuncGetAttribute)>(dlsym(driver, "cuFuncGetAttribute"));
  static const auto functionOf = reinterpret_cast<decltype(&cuKernelGetFunction)>(dlsym(driver, "cuKernelGetFunction"));
  int bytes = 0;
  if (ofFunction(&bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function) != CUDA_SUCCESS &&
      functionOf(&function, reinterpret_cast<CUkernel>(function)) == CUDA_SUCCESS) {
    ofFunction(&bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function);
  }
  return static_cast<std::uint32_t>(bytes);
}

}  // namespace

void RecordReader::noteContext(CUcontext context, std::uint32_t contextId) {
  if (const std::scoped_lock lock(mutex_); context == nullptr || defaultStreams_.contains(contextId)) return;
  std::uint32_t stream = 0;
  if (cupti().getStreamId(context, nullptr, 0, &stream) != CUPTI_SUCCESS) return;
  const std::scoped_lock lock(mutex_);
  defaultStreams_[contextId] = stream;
}

void RecordReader::noteKernel(const char* mangledName, CUfunction function) {
  if (const std::scoped_lock lock(mutex_); mangledName == nullptr || localBytes_.contains(mangledName)) return;
  const std::uint32_t bytes = askLocalBytes(function);
  const std::scoped_lock lock(mutex_);
  localBytes_[mangledName] = bytes;
}

void RecordReader::read(std::span<std::uint8_t> buffer) {
  CUpti_Activity* record = nullptr;
  while (cupti().getNextRecord(buffer.data(), buffer.size(), &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      readKernel(*reinterpret_cast<const CUpti_ActivityKernel9*>(record));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      const auto& copy = *reinterpret_cast<const CUpti_ActivityMemcpy5*>(record);
      report(copy, copyOf(copy));
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      const auto& fill = *reinterpret_cast<const CUpti_ActivityMemset4*>(record);
      report(fill, fillOf(fill));
    }
  }
}

void RecordReader::readKernel(const CUpti_ActivityKernel9& record) {
  const char* mangledName = record.name != nullptr ? record.name : "unnamed";
  DeviceWork work;
  work.name = lastingName(mangledName);
  work.grid = {record.gridX, record.gridY, record.gridZ};
  work.block = {record.blockX, record.blockY, record.blockZ};
  work.registers = record.registersPerThread;
  work.sharedBytes = static_cast<std::uint32_t>(record.staticSharedMemory + record.dynamicSharedMemory);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = localBytes_.find(mangledName); found != localBytes_.end()) work.localBytes = found->second;
  }
  report(record, std::move(work));
}

template <class Record>
void RecordReader::report(const Record& record, DeviceWork work) {
  std::optional<Cause> cause = causes_.find(record.correlationId, record.graphNodeId);
  if (!cause || record.start == 0 || record.end < record.start) return listener_->onLoss(1);
  work.cause = std::move(*cause);
  work.wasReplayed = record.graphNodeId != 0;
  work.start = record.start;
  work.end = record.end;
  work.device = record.deviceId;
  work.stream = record.streamId;
  {
    const std::scoped_lock lock(mutex_);
    const auto found = defaultStreams_.find(std::uint32_t{record.contextId});
    work.usesDefaultStream = found != defaultStreams_.end() && found->second == work.stream;
  }
  listener_->onWork(work);
}

}  // namespace penstock::gpu
