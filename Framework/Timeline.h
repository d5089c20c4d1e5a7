#pragma once

#include <string_view>

namespace penstock {

// Names the rest of its scope in Nsight Systems and in --trace files. It costs one test when neither is listening.
//   const TimelineRange range("sort");
class TimelineRange {
 public:
  explicit TimelineRange(std::string_view name);
  TimelineRange(const TimelineRange&) = delete;
  TimelineRange& operator=(const TimelineRange&) = delete;
  ~TimelineRange();

 private:
  bool isOpen_;
};

}  // namespace penstock
