#pragma once

#include <filesystem>

#include "Plugins/Spectro/Fits/Allocated.h"

namespace penstock::spectro {

struct Inflated {
  std::shared_ptr<void> reservation;
  Allocated<char> bytes;
  std::size_t size = 0;
};

// What a gzipped file holds, or nothing if it is no such file. CFITSIO would inflate it too, but more slowly and one
// file at a time.
Inflated inflateIfGzipped(const std::filesystem::path& path, const JobInfo* job);

// Writes the bytes as a gzip stream.
void writeGzipped(OutputFile& file, std::span<const std::byte> bytes, const JobInfo* job);

}  // namespace penstock::spectro
