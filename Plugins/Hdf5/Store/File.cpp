#include "Plugins/Hdf5/Store/File.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "Framework/Error.h"

namespace penstock::hdf5 {

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, DEFFILEMODE)) {
  if (descriptor_ < 0) throwFileError("open", path_);
}

File::~File() { ::close(descriptor_); }

std::uint64_t File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) throwFileError("read", path_);
  return static_cast<std::uint64_t>(status.st_size);
}

std::string File::readAll() const {
  std::string bytes(size(), '\0');
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(done));
    if (count < 0 && errno != EINTR) throwFileError("read", path_);
    if (count == 0) bytes.resize(done);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  return bytes;
}

void File::bypassCache() const { fcntl(descriptor_, F_SETFL, O_DIRECT); }

void File::writeAt(std::uint64_t address, std::span<const std::byte> bytes) const {
  bool usesCache = false;
  while (!bytes.empty()) {
    const ssize_t count = pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(address));
    if (count >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(count));
      address += static_cast<std::uint64_t>(count);
    } else if (errno == EINVAL && !std::exchange(usesCache, true)) {
      fcntl(descriptor_, F_SETFL, 0);
    } else if (errno != EINTR) {
      throwFileError("write", path_);
    }
  }
}

void File::reserve(std::uint64_t address, std::uint64_t bytes) const {
  // If there is no room, the write will say so.
  std::ignore = fallocate(descriptor_, 0, static_cast<off_t>(address), static_cast<off_t>(bytes));
}

void File::resize(std::uint64_t bytes) const {
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) throwFileError("write", path_);
}

void File::sync() const {
  // Some file systems cannot flush a folder.
  if (fsync(descriptor_) != 0 && errno != EINVAL) throwFileError("write", path_);
}

bool File::tryLock(int kind) const {
  if (flock(descriptor_, kind | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throwFileError("lock", path_);
  return false;
}

bool File::isAtItsPath() const {
  struct stat opened {};
  struct stat named {};
  return fstat(descriptor_, &opened) == 0 && stat(path_.c_str(), &named) == 0 && opened.st_ino == named.st_ino;
}

void syncFolder(const std::filesystem::path& folder) { File(folder, O_RDONLY | O_DIRECTORY).sync(); }

void renameDurably(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) throwFileError("create", to);
  syncFolder(to.parent_path());
}

}  // namespace penstock::hdf5
