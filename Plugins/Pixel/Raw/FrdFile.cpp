#include "Plugins/Pixel/Raw/FrdFile.h"

#include <fmt/format.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "DataFormats/PixelDetector.h"

namespace penstock::pixel {
namespace {

static_assert(sizeof(FrdEventHeader) == 24);
constexpr std::string_view frdKind = "a raw file of CMS, in the format FRD";
constexpr std::uint32_t framingWordsOfFragment = 4;

struct FileHeader {
  std::uint64_t bytes = 0;
  std::uint64_t events = 0;  // 0 until its writer has closed it
};

FileHeader readFileHeader(const InputFile& file) {
  const auto start = file.read<std::array<char, 8>>(0, "a file header or an event");
  const std::string_view mark(start.data(), start.size());
  if (!mark.starts_with("RAW_")) return {};
  const bool isFirstVersion = mark == "RAW_0001";
  if (!isFirstVersion && mark != "RAW_0002") file.fail(4, "expected version 0001 or 0002 of the file header");
  const std::uint64_t bytes = isFirstVersion ? 24 : 32;
  if (const auto stated = file.read<std::uint16_t>(8, "the header's size"); stated != bytes) {
    file.fail(8, fmt::format("expected this version of the file header to have {} bytes, not {}", bytes, stated));
  }
  // Writers differ in whether this counts the header.
  if (const auto stated = file.read<std::uint64_t>(bytes - 8, "the file's size"); stated > file.size()) {
    file.fail(bytes - 8,
              fmt::format("expected the {} bytes that the header states, but the file has {}; is it truncated?", stated,
                          file.size()));
  }
  return {bytes, isFirstVersion ? file.read<std::uint16_t>(10, "the number of events")
                                : file.read<std::uint32_t>(12, "the number of events")};
}

FrdEventHeader readEventHeader(const InputFile& file, std::uint64_t offset) {
  const auto header = file.read<FrdEventHeader>(offset, "an event's header");
  if (header.version != FrdEventHeader::latestVersion && (header.version != 5 || header.flags != 0)) {
    file.fail(offset,
              fmt::format("expected an FRD event of version 5 or 6, not {}; older versions, streamer files (.dat) "
                          "and raw.bin are other formats",
                          header.version));
  }
  if (header.payloadBytes % 8 != 0 || header.payloadBytes > mostEventBytes) {
    file.fail(
        offset + offsetof(FrdEventHeader, payloadBytes),
        fmt::format("expected a payload of whole 8-byte words and at most 1 GiB, not {} bytes", header.payloadBytes));
  }
  file.require(offset + sizeof header, header.payloadBytes, "an event's payload");
  return header;
}

}  // namespace

std::uint32_t frdChecksumOf(std::span<const std::uint32_t> payload) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the library only reads it
  auto* bytes = reinterpret_cast<unsigned char*>(const_cast<std::uint32_t*>(payload.data()));
  return ~crc32_iscsi(bytes, static_cast<int>(payload.size_bytes()), ~0U);
}

FrdFile::FrdFile(const std::filesystem::path& path) : path_(path) {
  const InputFile file(path, frdKind);
  const FileHeader stated = readFileHeader(file);
  for (std::uint64_t offset = stated.bytes; offset < file.size();) {
    events_.push_back({offset + sizeof(FrdEventHeader), readEventHeader(file, offset)});
    offset = events_.back().payloadAt + events_.back().header.payloadBytes;
  }
  if (events() < stated.events) {
    file.fail(file.size(),
              fmt::format("expected the {} events that the header states, but the file has {}; is it truncated?",
                          stated.events, events()));
  }
}

void FrdFile::read(std::uint64_t event, Buffer<RawWords>& words, Buffer<Fragments>& fragments) const {
  const InputFile file(path_, frdKind);
  const auto& [payloadAt, header] = events_[event];
  words.resize(header.payloadBytes / sizeof(std::uint32_t));
  const std::span payload(words.word, words.size);
  file.readInto(payloadAt, std::as_writable_bytes(payload), "an event's payload");
  if (const std::uint32_t found = frdChecksumOf(payload); found != header.checksum) {
    file.fail(payloadAt,
              fmt::format("expected event {} of run {} to have the checksum {:08x}, not {:08x}; the file is damaged",
                          header.event, header.run, header.checksum, found));
  }

  // Only its trailer has a fragment's length, so the walk is backwards.
  std::vector<std::span<const std::uint32_t>> kept;
  for (std::size_t end = payload.size(); end > 0;) {
    const std::uint32_t length = wordsInTrailer(payload.data() + end);
    if (length < framingWordsOfFragment || length > end) {
      file.fail(payloadAt + 4 * end - 8,
                fmt::format("expected a fragment of 16 to {} bytes in event {} of run {}, but its trailer states {}",
                            4 * end, header.event, header.run, 4 * length));
    }
    end -= length;
    if (fedInHeader(&payload[end]) - firstFed < fedCount) kept.emplace_back(payload.subspan(end, length));
  }

  // The other detectors' words are most of an event, and need not go to a device.
  std::ranges::reverse(kept);
  fragments.resize(kept.size());
  std::uint32_t next = 0;
  for (std::size_t row = 0; row < kept.size(); ++row) {
    fragments.fed[row] = static_cast<std::uint16_t>(fedInHeader(kept[row].data()));
    fragments.first_word[row] = next;
    fragments.words[row] = static_cast<std::uint32_t>(kept[row].size());
    std::memmove(words.word + next, kept[row].data(), kept[row].size_bytes());
    next += fragments.words[row];
  }
  words.resize(next);
}

}  // namespace penstock::pixel
