#include "Plugins/Spectro/Fits/Gzip.h"

#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "Framework/Error.h"

namespace penstock::spectro {
namespace {

constexpr std::size_t mostInflatedBytes = std::size_t{8} << 30;
constexpr std::string_view gzipMagic = "\x1f\x8b";

void reallocate(Allocated<char>& bytes, std::size_t size) {
  bytes.reset(static_cast<char*>(std::realloc(bytes.release(), size)));
  if (!bytes) throw std::bad_alloc();
  preferHugePages(bytes.get(), size);
}

}  // namespace

Inflated inflateIfGzipped(const std::filesystem::path& path) {
  const auto fail = [&](const char* problem) { throw Error(fmt::format("'{}' {}", path.string(), problem)); };
  if (std::error_code unknown; exists(path, unknown) && !is_regular_file(path, unknown)) fail("is not a plain file");
  std::ifstream file(path, std::ios::binary);
  if (!file) throwFileError("open", path);
  char start[2] = {};
  if (!file.read(start, 2) || std::string_view(start, 2) != gzipMagic) return {};

  constexpr const char* tooLarge = "holds more than 8 GiB, which is the most that a gzipped file may";
  const std::size_t size = std::filesystem::file_size(path);
  if (size > mostInflatedBytes) fail(tooLarge);
  Allocated<char> packed;
  reallocate(packed, size);
  if (!file.seekg(0).read(packed.get(), static_cast<std::streamsize>(size))) fail("cannot be read to its end");

  // The last word is the size of the last member, which is nearly always the only one.
  std::uint32_t lastSize = 0;
  if (size >= sizeof lastSize) std::memcpy(&lastSize, packed.get() + size - sizeof lastSize, sizeof lastSize);
  std::size_t room = std::max<std::size_t>(lastSize, size);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  Inflated inflated;
  for (std::string_view rest(packed.get(), size); rest.starts_with(gzipMagic);) {
    reallocate(inflated.bytes, room);
    std::size_t read = 0;
    std::size_t made = 0;
    const auto result =
        libdeflate_gzip_decompress_ex(decompressor.get(), rest.data(), rest.size(),
                                      inflated.bytes.get() + inflated.size, room - inflated.size, &read, &made);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
      if (room >= mostInflatedBytes) fail(tooLarge);
      room = std::min(2 * room, mostInflatedBytes);
      continue;
    }
    if (result != LIBDEFLATE_SUCCESS) fail("is truncated or damaged: its gzip stream is invalid. Copy it again");
    rest.remove_prefix(read);
    inflated.size += made;
  }
  return inflated;
}

}  // namespace penstock::spectro
