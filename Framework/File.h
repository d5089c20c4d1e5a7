#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>

namespace penstock {

// An open file or folder, read and written at any offset and from any thread. Every Error names it and the cause.
// A job's results go through OutputFile.h, which says where they may be written.
class File {
 public:
  // Offsets, lengths and memory that are multiples of this can bypass the page cache.
  static constexpr std::uint64_t blockBytes = 4096;

  // `flags` are those of open(2). With O_RDONLY alone, anything but a plain file is refused.
  File(std::filesystem::path path, int flags);
  File(File&& other) noexcept : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  std::uint64_t size() const;

  // Throws if the file ends first.
  void readAt(std::uint64_t offset, std::span<std::byte> bytes) const;
  // Of a file that may have at most `mostBytes`.
  std::string readAll(std::uint64_t mostBytes) const;

  void writeAt(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void resize(std::uint64_t bytes) const;
  // Returns when all that was written is on the disk.
  void sync() const;

  // Where the file system allows it, and until the first read or write that is not aligned.
  void bypassCache() const;
  bool bypassesCache() const;

  // `kind` is LOCK_EX or LOCK_SH. False if another open file has the lock; true on a file system without locks.
  // It lasts until this object or its process ends.
  bool tryLock(int kind) const;
  // False once the path has been removed, or names another file.
  bool isAtItsPath() const;

 private:
  template <class Transfer>
  void transferAll(const char* action, std::size_t bytes, const Transfer& transfer) const;

  std::filesystem::path path_;
  int descriptor_;
};

void syncFolder(const std::filesystem::path& folder);
// Replaces any file at `to`, and returns when the new name is on the disk.
void renameDurably(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace penstock
