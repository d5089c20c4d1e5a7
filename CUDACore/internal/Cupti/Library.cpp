#include "CUDACore/internal/Cupti/Library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>

#include "Framework/Error.h"

namespace penstock::gpu {
namespace {

// Never closed, since the driver goes on calling into it.
void* openLibrary() {
  const std::string name = fmt::format("libcupti.so.{}", CUDA_VERSION / 1000);
  if (void* library = dlopen(name.c_str(), RTLD_NOW)) return library;
  if (void* library = dlopen((PENSTOCK_CUPTI_DIRECTORY "/" + name).c_str(), RTLD_NOW)) return library;
  throw Error(fmt::format("cannot load {}; add the CUDA Toolkit's CUPTI folder to LD_LIBRARY_PATH", name));
}

Cupti load() {
  void* library = openLibrary();
  const auto find = [library]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr) throw Error(fmt::format("this CUPTI has no {}; use the one that the build used", name));
  };
  Cupti functions{};
  find(functions.getResultString, "cuptiGetResultString");
  find(functions.subscribe, "cuptiSubscribe");
  find(functions.unsubscribe, "cuptiUnsubscribe");
  find(functions.enableCallback, "cuptiEnableCallback");
  find(functions.getCallbackName, "cuptiGetCallbackName");
  find(functions.getGraphNodeId, "cuptiGetGraphNodeId");
  find(functions.getStreamId, "cuptiGetStreamIdEx");
  find(functions.registerClock, "cuptiActivityRegisterTimestampCallback");
  find(functions.registerBuffers, "cuptiActivityRegisterCallbacks");
  find(functions.enableActivity, "cuptiActivityEnable");
  find(functions.disableActivity, "cuptiActivityDisable");
  find(functions.flush, "cuptiActivityFlushAll");
  find(functions.getNextRecord, "cuptiActivityGetNextRecord");
  find(functions.getDroppedRecords, "cuptiActivityGetNumDroppedRecords");
  return functions;
}

// "__cudaLaunchKernel_ptsz_v13000" becomes "cudaLaunchKernel".
std::string_view plainName(std::string_view name) {
  while (name.starts_with('_')) name.remove_prefix(1);
  return name.substr(0, name.find('_'));
}

bool startsWithAny(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); });
}

}  // namespace

void Cupti::check(CUptiResult result, const char* action) const {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "an unknown error";
  getResultString(result, &text);
  throw Error(fmt::format("CUPTI failed at {} ({})", action, text));
}

const Cupti& cupti() {
  static const Cupti functions = load();
  return functions;
}

ApiFunction::ApiFunction(std::string_view fullName)
    : name(plainName(fullName)),
      queuesWork(startsWithAny(name, {"cudaLaunch", "cuLaunch", "cudaGraphLaunch", "cuGraphLaunch", "cudaMemcpy",
                                      "cuMemcpy", "cudaMemset", "cuMemset"})),
      waits(name.ends_with("Synchronize") ||
            (startsWithAny(name, {"cudaMemcpy", "cuMemcpy"}) && !name.ends_with("Async"))),
      allocates(startsWithAny(
          name, {"cudaMalloc", "cudaFree", "cudaHostAlloc", "cudaHostRegister", "cudaHostUnregister", "cuMemAlloc",
                 "cuMemFree", "cuMemCreate", "cuMemHostAlloc", "cuMemHostRegister", "cuMemHostUnregister"})) {}

}  // namespace penstock::gpu
