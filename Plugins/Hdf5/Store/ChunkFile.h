#pragma once

#include <memory>

#include "Framework/File.h"

namespace penstock::hdf5 {

// A file to whose end several threads write at once, each in the way that is quickest on its file system. It may
// grow past what was written.
class ChunkFile {
 public:
  // A stretch at the end, for one thread.
  struct Place {
    std::uint64_t address;
    std::shared_ptr<std::byte> mapped{};  // if it is to be written through memory
    std::byte* pageAhead = nullptr;
    std::uint64_t bytesToReserve = 0;
  };

  // Cuts the file back to `end`.
  ChunkFile(const std::filesystem::path& path, std::uint64_t end);

  const File& file() const { return file_; }

  // One thread at a time, by rising address. Both numbers are whole blocks.
  Place take(std::uint64_t address, std::uint64_t bytes);
  void write(const Place& place, std::span<const std::byte> bytes) const;

 private:
  Place takeMapped(std::uint64_t address, std::uint64_t bytes);

  File file_;
  bool isInMemory_;
  std::uint64_t reservedEnd_;
  std::shared_ptr<std::byte> window_;
  std::uint64_t windowStart_ = 0;
  std::uint64_t windowEnd_ = 0;
};

}  // namespace penstock::hdf5
