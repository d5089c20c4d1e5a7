#include "Plugins/Spectro/Fits/Gzip.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <libdeflate.h>

#include <algorithm>
#include <cstring>

#include "Framework/Error.h"
#include "Framework/File.h"
#include "Framework/Parallel.h"

namespace penstock::spectro {
namespace {

constexpr std::size_t mostInflatedBytes = std::size_t{8} << 30;
constexpr std::string_view gzipMagic = "\x1f\x8b";

void reallocate(Inflated& memory, std::size_t size, const JobInfo* job) {
  memory.reservation.reset();
  memory.reservation = reserveFor(job, size, "a gzipped file");
  memory.bytes.reset(static_cast<char*>(std::realloc(memory.bytes.release(), size)));
  if (!memory.bytes) throw std::bad_alloc();
  preferHugePages(memory.bytes.get(), size);
}

}  // namespace

Inflated inflateIfGzipped(const std::filesystem::path& path, const JobInfo* job) {
  const auto fail = [&](const char* problem) { throw Error(fmt::format("'{}' {}", path.string(), problem)); };
  const File file(path, O_RDONLY);
  const std::size_t size = file.size();
  std::string start(std::min(size, gzipMagic.size()), ' ');
  file.readAt(0, std::as_writable_bytes(std::span(start)));
  if (start != gzipMagic) return {};

  constexpr const char* tooLarge = "holds more than 8 GiB, which is the most that a gzipped file may";
  if (size > mostInflatedBytes) fail(tooLarge);
  Inflated packed;
  reallocate(packed, size, job);
  file.readAt(0, std::as_writable_bytes(std::span(packed.bytes.get(), size)));

  // The last word is the size of the last member, which is nearly always the only one. In a truncated file it is any
  // number, so it is believed only step by step.
  constexpr std::size_t growth = 8;
  std::uint32_t lastSize = 0;
  if (size >= sizeof lastSize) std::memcpy(&lastSize, packed.bytes.get() + size - sizeof lastSize, sizeof lastSize);
  std::size_t room = std::clamp<std::size_t>(lastSize, size, growth * size);
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  Inflated inflated;
  for (std::string_view rest(packed.bytes.get(), size); rest.starts_with(gzipMagic);) {
    reallocate(inflated, room, job);
    std::size_t read = 0;
    std::size_t made = 0;
    const auto result =
        libdeflate_gzip_decompress_ex(decompressor.get(), rest.data(), rest.size(),
                                      inflated.bytes.get() + inflated.size, room - inflated.size, &read, &made);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
      if (room >= mostInflatedBytes) fail(tooLarge);
      room = room < lastSize ? std::min<std::size_t>(growth * room, lastSize) : std::min(2 * room, mostInflatedBytes);
      continue;
    }
    if (result != LIBDEFLATE_SUCCESS) fail("is truncated or damaged: its gzip stream is invalid. Copy it again");
    rest.remove_prefix(read);
    inflated.size += made;
  }
  return inflated;
}

void writeGzipped(OutputFile& file, std::span<const std::byte> bytes, const JobInfo* job) {
  constexpr int fastest = 1;  // noisy numbers gain little from more effort
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(fastest), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  const std::size_t room = libdeflate_gzip_compress_bound(compressor.get(), bytes.size());
  Inflated packed;
  reallocate(packed, room, job);
  const std::size_t size =
      libdeflate_gzip_compress(compressor.get(), bytes.data(), bytes.size(), packed.bytes.get(), room);
  file.write(std::string_view(packed.bytes.get(), size));
}

}  // namespace penstock::spectro
