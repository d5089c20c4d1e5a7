// Spans as NVTX ranges. A range's payload is its (first) event, and its category is its slot.

#include <nvtx3/nvToolsExtCudaRt.h>
#include <unistd.h>

#include <cstdlib>

#include "CUDACore/internal/CudaQueue.h"
#include "Framework/Timeline/Observer.h"

namespace penstock::gpu {
namespace {

nvtxEventAttributes_t blankAttributes() {
  nvtxEventAttributes_t attributes{};
  attributes.version = NVTX_VERSION;
  attributes.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  return attributes;
}

// Made at its first use, so that loading the library does not start the profiler.
nvtxDomainHandle_t domain() {
  static auto* const handle = nvtxDomainCreateA("penstock");
  return handle;
}

class NvtxObserver : public Observer {
 public:
  void addQueue(std::uint32_t slot, Queue& queue) override {
    const std::string name = "slot " + std::to_string(slot);
    nvtxDomainNameCategoryA(domain(), slot + 1, name.c_str());
    if (const auto* ours = dynamic_cast<const CudaQueue*>(&queue)) nvtxNameCudaStreamA(ours->stream(), name.c_str());
  }

  // By default nsys starts a capture only at a range whose name is registered.
  void beginTimedEvents() override {
    nvtxEventAttributes_t attributes = blankAttributes();
    attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    attributes.message.registered = nvtxDomainRegisterStringA(domain(), "events");
    timedEvents_ = nvtxDomainRangeStartEx(domain(), &attributes);
  }

  void endTimedEvents() override { nvtxDomainRangeEnd(domain(), timedEvents_); }

  void enter(const Span& span) override {
    thread_local bool isNamed = false;
    if (!isNamed) nvtxNameOsThreadA(static_cast<std::uint32_t>(gettid()), threadName().c_str());
    isNamed = true;

    nvtxEventAttributes_t attributes = blankAttributes();
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = span.name.c_str();
    if (span.cause.slot != Cause::noSlot) {
      attributes.category = span.cause.slot + 1;  // 0 means none
      attributes.payloadType = NVTX_PAYLOAD_TYPE_UNSIGNED_INT64;
      attributes.payload.ullValue = span.cause.firstEvent;
    }
    nvtxDomainRangePushEx(domain(), &attributes);
  }

  void leave(const Span& /*span*/) override { nvtxDomainRangePop(domain()); }

 private:
  nvtxRangeId_t timedEvents_ = 0;
  Listening listening_{*this};
};

// NVTX finds a profiler through this variable. Without one, nothing listens and spans cost nothing.
[[maybe_unused]] const std::unique_ptr<NvtxObserver> observer =
    std::getenv("NVTX_INJECTION64_PATH") != nullptr ? std::make_unique<NvtxObserver>() : nullptr;

}  // namespace
}  // namespace penstock::gpu
