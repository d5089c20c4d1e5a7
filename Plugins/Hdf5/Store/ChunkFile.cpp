#include "Plugins/Hdf5/Store/ChunkFile.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cstring>

#include "Framework/Parallel.h"

namespace penstock::hdf5 {
namespace {

constexpr std::uint64_t stretchBytes = 32 << 20;
constexpr std::uint64_t mostReservedBytes = 256 << 20;
constexpr std::uint64_t leadBytes = 8 * hugePageBytes;
// Older headers lack these.
constexpr int populateForWriting = 23;  // MADV_POPULATE_WRITE of Linux 5.14
constexpr int collapse = 25;            // MADV_COLLAPSE of Linux 6.1

bool isMemoryBacked(const File& file) {
  struct statfs system {};
  return fstatfs(file.descriptor(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}

// `address` is a multiple of hugePageBytes, and so is the result. Null if it cannot be mapped.
std::shared_ptr<std::byte> mapForHugePages(const File& file, std::uint64_t address, std::size_t bytes) {
  const std::shared_ptr<std::byte> mapping = mapAtHugePage(bytes);
  if (!mapping) return nullptr;
  const void* const mapped = mmap(mapping.get(), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                                  file.descriptor(), static_cast<off_t>(address));
  return mapped == MAP_FAILED ? nullptr : mapping;
}

}  // namespace

ChunkFile::ChunkFile(const std::filesystem::path& path, std::uint64_t end)
    : file_(path, O_RDWR | O_CREAT), isInMemory_(isMemoryBacked(file_)), reservedEnd_(end) {
  file_.resize(end);
}

// A write locks the whole file, unless it is a direct one inside reserved room. So a large file in memory, where no
// disk sets the pace, is written through a mapping.
ChunkFile::Place ChunkFile::take(std::uint64_t address, std::uint64_t bytes) {
  if (isInMemory_) return address >= stretchBytes ? takeMapped(address, bytes) : Place{address};
  const std::uint64_t end = address + bytes;
  if (end <= reservedEnd_) return {address};
  reservedEnd_ = end + std::min(end / 4, mostReservedBytes) / File::blockBytes * File::blockBytes;
  return {address, nullptr, nullptr, file_.bypassesCache() ? reservedEnd_ - address : 0};
}

// The kernel hands out small pages at a few GB/s, however many threads ask. So a writer that passes the end of a huge
// page also makes one some way ahead.
ChunkFile::Place ChunkFile::takeMapped(std::uint64_t address, std::uint64_t bytes) {
  const std::uint64_t ahead = (address + bytes) / hugePageBytes * hugePageBytes + leadBytes;
  const std::uint64_t end = ahead + hugePageBytes;
  const bool passesPage = end > reservedEnd_;
  if (passesPage) {
    rlimit limit{};  // the lead must not fail a file that fits
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur) return {address};
    file_.resize(reservedEnd_ = end);
  }
  if (end > windowEnd_) {
    windowStart_ = address / hugePageBytes * hugePageBytes;
    windowEnd_ = end + stretchBytes;
    window_ = mapForHugePages(file_, windowStart_, windowEnd_ - windowStart_);
  }
  if (!window_) return {address};
  return {address,
          {window_, window_.get() + (address - windowStart_)},
          passesPage ? window_.get() + (ahead - windowStart_) : nullptr};
}

// If there is no room, it is the plain write that says so. A store into a missing page would end the process.
void ChunkFile::write(const Place& place, std::span<const std::byte> bytes) const {
  if (place.pageAhead != nullptr && madvise(place.pageAhead, File::blockBytes, populateForWriting) == 0)
    madvise(place.pageAhead, hugePageBytes, collapse);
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
