#pragma once

#include <map>
#include <span>

#include "CUDACore/internal/Cupti/Causes.h"
#include "CUDACore/internal/Cupti/Library.h"
#include "Framework/Timeline/DeviceProbe.h"

namespace penstock::gpu {

// Turns CUPTI's activity records into device work. Any thread may use it.
class RecordReader {
 public:
  explicit RecordReader(const DeviceListener& listener) : listener_(&listener) {}

  Causes& causes() { return causes_; }
  // These tell it, from a launch, what the records do not say.
  void noteContext(CUcontext context, std::uint32_t contextId);
  void noteKernel(const char* mangledName, CUfunction function);

  void read(std::span<std::uint8_t> buffer);

 private:
  template <class Record>
  void report(const Record& record, DeviceWork work);
  void readKernel(const CUpti_ActivityKernel9& record);

  const DeviceListener* listener_;
  Causes causes_;
  std::mutex mutex_;
  std::map<std::uint32_t, std::uint32_t> defaultStreams_;         // by context
  std::map<std::string, std::uint32_t, std::less<>> localBytes_;  // by mangled name
};

}  // namespace penstock::gpu
