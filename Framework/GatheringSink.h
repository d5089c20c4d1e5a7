#pragma once

#include <fmt/format.h>

#include "Framework/Encoding.h"
#include "Framework/Module.h"

namespace penstock {

// A sink that adds events up, over all ranks, and counts those that it was not shown.
class GatheringSink : public Sink {
 public:
  void skip(const SkippedEvent& /*event*/) override { ++skipped_; }
  void reject(std::uint64_t /*number*/, std::string_view /*filter*/) override { ++rejected_; }

  bool allowsRanks() const final { return true; }
  std::string exportPart() const final {
    return encode(std::vector{encode(skipped_), encode(rejected_), exportSums()});
  }
  void mergePart(std::string_view bytes) final {
    const auto parts = decode<std::vector<std::string>>(bytes);
    skipped_ += decode<std::uint64_t>(parts.at(0));
    rejected_ += decode<std::uint64_t>(parts.at(1));
    addSums(parts.at(2));
  }

 protected:
  virtual std::string exportSums() const = 0;
  virtual void addSums(std::string_view bytes) = 0;

  std::uint64_t skipped() const { return skipped_; }
  // Adds a result if any event was left out, and returns its text.
  std::string reportLeftOut(Results& results) const {
    if (skipped_ + rejected_ == 0) return "";
    std::string text = fmt::format("{} skipped and {} rejected events", skipped_, rejected_);
    results.add("left_out", text);
    return text;
  }

 private:
  std::uint64_t skipped_ = 0;
  std::uint64_t rejected_ = 0;
};

}  // namespace penstock
