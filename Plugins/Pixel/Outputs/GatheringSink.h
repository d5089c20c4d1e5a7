#pragma once

#include <fmt/core.h>

#include "Framework/Module.h"
#include "Plugins/Pixel/Outputs/Part.h"

namespace penstock::pixel {

// A sink that adds events up, over all ranks, and counts those that it was not shown.
class GatheringSink : public Sink {
 public:
  void skip(const SkippedEvent& /*event*/) override { ++skipped_; }
  void reject(std::uint64_t /*number*/, std::string_view /*filter*/) override { ++rejected_; }

  bool allowsRanks() const final { return true; }
  std::string exportPart() const final {
    PartWriter part;
    part.write(skipped_);
    part.write(rejected_);
    writeGathered(part);
    return std::move(part.bytes);
  }
  void mergePart(std::string_view bytes) final {
    PartReader part(bytes);
    skipped_ += part.read<std::uint64_t>();
    rejected_ += part.read<std::uint64_t>();
    addGathered(part);
  }

 protected:
  virtual void writeGathered(PartWriter& part) const = 0;
  virtual void addGathered(PartReader& part) = 0;

  std::uint64_t skipped() const { return skipped_; }
  // Adds a result if any event was left out, and returns its text.
  std::string reportLeftOut(Results& results) const {
    if (skipped_ + rejected_ == 0) return "";
    results.add("left_out", fmt::format("{} skipped and {} rejected events", skipped_, rejected_));
    return results.entries.back().second;
  }

 private:
  std::uint64_t skipped_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace penstock::pixel
