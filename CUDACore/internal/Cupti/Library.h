#pragma once

#include <cupti.h>

#include <string_view>

namespace penstock::gpu {

// CUPTI is loaded only when a timeline needs it, so that a machine without it still runs jobs.
struct Cupti {
  decltype(&cuptiGetResultString) getResultString;
  decltype(&cuptiSubscribe) subscribe;
  decltype(&cuptiUnsubscribe) unsubscribe;
  decltype(&cuptiEnableCallback) enableCallback;
  decltype(&cuptiGetCallbackName) getCallbackName;
  decltype(&cuptiGetGraphNodeId) getGraphNodeId;
  decltype(&cuptiGetStreamIdEx) getStreamId;
  decltype(&cuptiActivityRegisterTimestampCallback) registerClock;
  decltype(&cuptiActivityRegisterCallbacks) registerBuffers;
  decltype(&cuptiActivityEnable) enableActivity;
  decltype(&cuptiActivityDisable) disableActivity;
  decltype(&cuptiActivityFlushAll) flush;
  decltype(&cuptiActivityGetNextRecord) getNextRecord;
  decltype(&cuptiActivityGetNumDroppedRecords) getDroppedRecords;

  void check(CUptiResult result, const char* action) const;
};

// Throws Error if it cannot be loaded.
const Cupti& cupti();

// What a function of the CUDA runtime or driver does, judged by its name.
struct ApiFunction {
  explicit ApiFunction(std::string_view fullName = "");

  std::string_view name;  // without its version
  bool queuesWork;
  bool waits;
  bool allocates;  // or frees
};

}  // namespace penstock::gpu
