#pragma once

// A small job for each type of output that writes files.

#include "test/Support/Environment.h"

namespace penstock::test {

enum class Shards : std::uint8_t { Merge, WriteOwnFiles, Refused };

struct OutputType {
  std::string type;
  std::string needs;  // a type that shows that its plugin was built
  std::string job;
  std::string pathFlag;  // the output's path is appended to it
  std::string name;      // of the file or folder
  Shards shards = Shards::Merge;
  bool isReport = false;       // or anything else that replaces its own like unasked
  bool ownsItsFolder = false;  // even --overwrite then refuses one that holds another's files
  // What a file says, without what may differ from run to run.
  std::string (*resultOf)(const std::filesystem::path&) = readFile;
  void (*makeInputs)(const std::filesystem::path& folder) = nullptr;
  std::string secondFlag{};  // for a second path, which is made of the first by fmt::format

  friend void PrintTo(const OutputType& row, std::ostream* out) { *out << row.type; }
};

const std::vector<OutputType>& outputTypes();

}  // namespace penstock::test
