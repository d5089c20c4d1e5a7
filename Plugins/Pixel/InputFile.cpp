#include "Plugins/Pixel/InputFile.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "Framework/Error.h"

namespace penstock::pixel {

namespace {

File openAs(const std::filesystem::path& path, std::string_view kind) {
  try {
    return {path, O_RDONLY};
  } catch (const Error& error) {
    throw Error(fmt::format("{}; expected {}", error.what(), kind));
  }
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path, std::string_view kind)
    : file_(openAs(path, kind)), size_(file_.size()) {}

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
  file_.readAt(offset, bytes);
}

void failAt(const std::filesystem::path& file, std::uint64_t offset, const std::string& problem) {
  throw Error(fmt::format("{}, byte {}: {}", file.string(), offset, problem));
}

}  // namespace penstock::pixel
