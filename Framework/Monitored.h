#pragma once

#include <vector>

#include "Framework/Report.h"

namespace penstock {

// An output that also derives from this has its plots on the page of --monitor. One with no title gets its label.
class Monitored {
 public:
  // Called from another thread, even during consume, so it has to lock what it reads.
  virtual std::vector<Plot> plots() const = 0;

 protected:
  ~Monitored() = default;
};

}  // namespace penstock
