#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace penstock::hdf5 {

// An open file or folder. Every Error names it and the cause.
class File {
 public:
  // Addresses, lengths and memory that are multiples of this can bypass the page cache.
  static constexpr std::uint64_t blockBytes = 4096;

  // `flags` are those of open(2).
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  std::uint64_t size() const;
  std::string readAll() const;

  // Where the file system allows it, until the first write that is not aligned.
  void bypassCache() const;
  // Any number of threads may write at once.
  void writeAt(std::uint64_t address, std::span<const std::byte> bytes) const;
  // A hint, which may lengthen the file.
  void reserve(std::uint64_t address, std::uint64_t bytes) const;
  void resize(std::uint64_t bytes) const;
  void sync() const;

  // `kind` is LOCK_EX or LOCK_SH. False if another open file has it. It lasts until this object or its process ends.
  bool tryLock(int kind) const;
  // False once the path has been removed, or names another file.
  bool isAtItsPath() const;

 private:
  std::filesystem::path path_;
  int descriptor_;
};

void syncFolder(const std::filesystem::path& folder);
// Replaces any file at `to`, and returns when the new name is on the disk.
void renameDurably(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace penstock::hdf5
