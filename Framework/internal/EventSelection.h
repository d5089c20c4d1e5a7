#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace penstock::detail {

// The numbers of the events to run, in increasing order.
class EventSelection {
 public:
  // The first `count` events.
  explicit EventSelection(std::uint64_t count);
  // A list such as "3,7-9". Throws UsageError.
  static EventSelection parse(std::string_view list);

  std::uint64_t size() const { return size_; }
  std::uint64_t operator[](std::uint64_t position) const;

 private:
  struct Run {
    std::uint64_t position;
    std::uint64_t firstNumber;
  };
  std::vector<Run> runs_;
  std::uint64_t size_;
};

}  // namespace penstock::detail
