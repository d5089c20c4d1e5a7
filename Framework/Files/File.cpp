#include "Framework/File.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "Framework/Error.h"

namespace penstock {

// Without O_NONBLOCK, opening a pipe would wait for its other end.
File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, DEFFILEMODE)) {
  if (descriptor_ < 0) throwFileError((flags & O_CREAT) != 0 ? "create" : "open", path_);
  if (struct stat status{}; flags == O_RDONLY && (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode))) {
    ::close(descriptor_);
    throw Error(fmt::format("cannot read '{}': expected a plain file", path_.string()));
  }
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

std::uint64_t File::size() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) throwFileError("read", path_);
  return static_cast<std::uint64_t>(status.st_size);
}

template <class Transfer>
void File::transferAll(const char* action, std::size_t bytes, const Transfer& transfer) const {
  bool usesCache = false;
  for (std::size_t done = 0; done < bytes;) {
    if (const ssize_t count = transfer(done); count > 0) {
      done += static_cast<std::size_t>(count);
    } else if (count == 0) {
      throw Error(fmt::format("cannot {} '{}': it ends at byte {}; was it cut short?", action, path_.string(), size()));
    } else if (errno == EINVAL && !std::exchange(usesCache, true)) {
      fcntl(descriptor_, F_SETFL, 0);
    } else if (errno != EINTR) {
      throwFileError(action, path_);
    }
  }
}

void File::readAt(std::uint64_t offset, std::span<std::byte> bytes) const {
  transferAll("read", bytes.size(), [&](std::size_t done) {
    return pread(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
  });
}

void File::writeAt(std::uint64_t offset, std::span<const std::byte> bytes) const {
  transferAll("write", bytes.size(), [&](std::size_t done) {
    return pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
  });
}

std::string File::readAll(std::uint64_t mostBytes) const {
  const std::uint64_t bytes = size();
  if (bytes > mostBytes) {
    throw Error(fmt::format("cannot read '{}': it has {} bytes, and may have {}", path_.string(), bytes, mostBytes));
  }
  std::string text(bytes, '\0');
  readAt(0, std::as_writable_bytes(std::span(text)));
  return text;
}

void File::resize(std::uint64_t bytes) const {
  if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) throwFileError("write", path_);
}

void File::sync() const {
  // Some file systems cannot flush a folder.
  if (fsync(descriptor_) != 0 && errno != EINVAL) throwFileError("write", path_);
}

void File::bypassCache() const { fcntl(descriptor_, F_SETFL, O_DIRECT); }

bool File::bypassesCache() const { return (fcntl(descriptor_, F_GETFL) & O_DIRECT) != 0; }

bool File::tryLock(int kind) const { return flock(descriptor_, kind | LOCK_NB) == 0 || errno != EWOULDBLOCK; }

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

}  // namespace penstock
