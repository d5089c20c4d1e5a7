#include "Plugins/Hdf5/Store/ChunkFile.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstring>

namespace penstock::hdf5 {
namespace {

constexpr std::uint64_t stretchBytes = 32 << 20;
constexpr std::uint64_t mostReservedBytes = 256 << 20;
constexpr int populateForWriting = 23;  // MADV_POPULATE_WRITE of Linux 5.14, which older headers lack

bool isMemoryBacked(const File& file) {
  struct statfs system {};
  return fstatfs(file.descriptor(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}

}  // namespace

ChunkFile::ChunkFile(const std::filesystem::path& path, std::uint64_t end)
    : file_(path, O_RDWR | O_CREAT), isInMemory_(isMemoryBacked(file_)), reservedEnd_(end) {
  file_.resize(end);
}

// A write locks the whole file, unless it is a direct one inside reserved room. So a large file in memory, where no
// disk sets the pace, is written through a mapping.
ChunkFile::Place ChunkFile::take(std::uint64_t address, std::uint64_t bytes) {
  if (isInMemory_) return {address, address >= stretchBytes ? map(address, bytes) : nullptr};
  const std::uint64_t end = address + bytes;
  if (end <= reservedEnd_) return {address, nullptr};
  reservedEnd_ = end + std::min(end / 4, mostReservedBytes) / File::blockBytes * File::blockBytes;
  return {address, nullptr, file_.bypassesCache() ? reservedEnd_ - address : 0};
}

std::shared_ptr<std::byte> ChunkFile::map(std::uint64_t address, std::uint64_t bytes) {
  file_.resize(address + bytes);
  if (address + bytes > windowEnd_) {
    const std::size_t size = std::max(bytes, stretchBytes);
    void* const start = mmap(nullptr, size, PROT_WRITE, MAP_SHARED, file_.descriptor(), static_cast<off_t>(address));
    if (start == MAP_FAILED) return nullptr;
    window_.reset(static_cast<std::byte*>(start), [size](std::byte* unused) { munmap(unused, size); });
    windowStart_ = address;
    windowEnd_ = address + size;
  }
  return {window_, window_.get() + (address - windowStart_)};
}

// If there is no room, it is the plain write that says so. A store into a missing page would end the process.
void ChunkFile::write(const Place& place, std::span<const std::byte> bytes) const {
  if (place.mapped && madvise(place.mapped.get(), bytes.size(), populateForWriting) == 0) {
    std::memcpy(place.mapped.get(), bytes.data(), bytes.size());
    return;
  }
  if (place.bytesToReserve > 0)
    fallocate(file_.descriptor(), 0, static_cast<off_t>(place.address), static_cast<off_t>(place.bytesToReserve));
  file_.writeAt(place.address, bytes);

  // Otherwise the disk would stay idle until the page cache fills, or until the end. The latest stretch may have gaps.
  const std::uint64_t stretches = (place.address + bytes.size()) / stretchBytes;
  if (stretches >= 2 && stretches > place.address / stretchBytes)
    sync_file_range(file_.descriptor(), static_cast<off_t>((stretches - 2) * stretchBytes), stretchBytes,
                    SYNC_FILE_RANGE_WRITE);
}

}  // namespace penstock::hdf5
