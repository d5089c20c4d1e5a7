#pragma once

// Joins outputs of any format from their records alone, which say where each file's heading ends.

#include "Framework/Files/Record.h"
#include "Framework/Merge.h"

namespace penstock::detail {

struct RecordedOutput {
  enum class Shape : std::uint8_t { File, Folder, Set };

  // All that a path stands for: a file, a folder that is one output, or the sets of files in a folder.
  // Throws Error if a file is not as its record says.
  static std::vector<RecordedOutput> find(const std::filesystem::path& path);

  std::filesystem::path placeOf(const Record::Member& member) const;

  Shape shape;
  std::filesystem::path path;  // of a set: in its folder, and with its name
  Record record;
};

// Returns a line that says what it wrote.
std::string joinRecorded(const std::vector<const RecordedOutput*>& parts, const std::filesystem::path& output);

}  // namespace penstock::detail
