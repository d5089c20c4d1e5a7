#pragma once

#include <string>

#include "Plugins/Poseidon/Pipeline/Products.h"

namespace penstock::poseidon {

// Finds the stage that holds a job back: runs in flight queue up at it, and so spend most of their time there.
class Pace {
 public:
  using Duration = Moment::duration;

  // In the order of the runs.
  void addRun(const ColumnRun& run, const RunHashed& hashed, Duration writing, std::uint64_t columns);
  // Time in which the job only waited for a sector's files to reach the disk.
  void addFlush(Duration took);

  bool isEmpty() const { return columns_ == 0; }
  // From the first read until the last sector was finished.
  std::string describeRate() const;
  std::string describeLimit(bool generated) const;

 private:
  Moment began_ = Moment::max();
  Moment ended_;
  std::uint64_t columns_ = 0;
  RunHashed lastHashed_{};
  Duration lastHashing_{};
  Duration lastAfterHashing_{};
  Duration reading_{};
  Duration hashing_{};
  Duration writing_{};
  Duration afterHashing_{};  // writing, and waiting for earlier runs
  Duration flushing_{};
};

}  // namespace penstock::poseidon
