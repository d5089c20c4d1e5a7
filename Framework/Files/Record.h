#pragma once

#include <cstdint>
#include <vector>

#include "Framework/OutputFile.h"

namespace penstock::detail {

// What made an output, and what it holds. It is stored as JSON beside the output.
struct Record {
  static constexpr int formatVersion = 1;

  struct Member {
    std::string name;  // in the output's folder; empty if the output is this one file
    std::string fingerprint;
    // The rest, between these two, is what the events added.
    std::uint64_t headBytes = 0;
    std::uint64_t tailBytes = 0;
  };

  // ".NAME.penstock"
  static std::filesystem::path pathFor(const std::filesystem::path& output);
  // Nothing if there is no such file, or it is damaged or newer: then nothing is known of the output.
  static std::optional<Record> read(const std::filesystem::path& path);
  // To a new file, which is then flushed.
  void write(const std::filesystem::path& path) const;

  std::string kind;
  Provenance provenance;
  std::vector<Member> members{};
  std::string replacedInput{};  // the fingerprint of the input whose place it took
};

}  // namespace penstock::detail
