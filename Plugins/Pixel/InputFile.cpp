#include "Plugins/Pixel/InputFile.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "Framework/Error.h"

namespace penstock::pixel {

// Without O_NONBLOCK, opening a pipe would wait for a writer.
InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0)
    throwFileError("open", path_, "expected a Patatrack data folder, such as `penstock simulate-pixel` writes");
  struct stat status {};
  if (fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    close(descriptor_);
    throw Error(fmt::format("cannot read {}: expected a plain file", path_.string()));
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::require(std::uint64_t offset, std::uint64_t bytes, std::string_view what) const {
  if (offset <= size_ && bytes <= size_ - offset) return;
  fail(offset,
       fmt::format("expected {} ({} bytes), but the file ends at byte {}; is it truncated?", what, bytes, size_));
}

void InputFile::requireEnd(std::uint64_t offset) const {
  if (size_ != offset) fail(offset, fmt::format("expected the end of the file, but it has {} bytes", size_));
}

void InputFile::readInto(std::uint64_t offset, std::span<std::byte> bytes, std::string_view what) const {
  require(offset, bytes.size(), what);
  while (!bytes.empty()) {
    const ssize_t got = pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) {
      const std::string cause = got < 0 ? std::generic_category().message(errno) : "the file has become shorter";
      fail(offset, fmt::format("expected {}, but reading failed: {}", what, cause));
    }
    bytes = bytes.subspan(static_cast<std::size_t>(got));
    offset += static_cast<std::uint64_t>(got);
  }
}

void InputFile::fail(std::uint64_t offset, const std::string& problem) const {
  throw Error(fmt::format("{}, byte {}: {}", path_.string(), offset, problem));
}

}  // namespace penstock::pixel
