#pragma once

#include "Framework/Module.h"
#include "Framework/WorkQueue.h"

namespace penstock {

// A module that opens WorkDevices of its own, as a tile algorithm does. It is placed as any module with both
// implementations is, and its products are HostInputs and HostOutputs.
class WorkModule : public Module {
 public:
  // Runs on a service thread. Each call may take all the memory that the budget has left, so a job makes one at a
  // time. Give that memory back before returning.
  virtual void work(Event& event, const DeviceChoice& devices) const = 0;

  // Internal.
  bool blocks() const final { return true; }
  void acquire(Batch& /*batch*/) const final {}
  void produce(Event& event) const { workInTurn(event, false); }
  void produce(CompletedEvent& event) const { workInTurn(event, true); }

 private:
  void workInTurn(Event& event, bool onDevice) const;
};

}  // namespace penstock
