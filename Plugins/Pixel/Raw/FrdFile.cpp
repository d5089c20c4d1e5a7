#include "Plugins/Pixel/Raw/FrdFile.h"

#include <fmt/format.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <cstring>

#include "DataFormats/PixelDetector.h"

namespace penstock::pixel {
namespace {

static_assert(sizeof(FrdEventHeader) == 24);
constexpr std::uint32_t framingWordsOfFragment = 4;

template <class Number>
Number numberAt(std::string_view bytes, std::size_t offset) {
  Number number{};
  std::memcpy(&number, bytes.data() + offset, sizeof number);
  return number;
}

}  // namespace

std::uint32_t frdChecksumOf(std::span<const std::uint32_t> payload) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the library only reads it
  auto* bytes = reinterpret_cast<unsigned char*>(const_cast<std::uint32_t*>(payload.data()));
  return ~crc32_iscsi(bytes, static_cast<int>(payload.size_bytes()), ~0U);
}

std::optional<FrdFileHeader> FrdFileHeader::parse(std::string_view start, const std::filesystem::path& file) {
  if (start.size() < sizeof(FrdEventHeader)) return std::nullopt;
  if (!start.starts_with("RAW_")) return FrdFileHeader{};
  const bool isFirstVersion = start.starts_with("RAW_0001");
  if (!isFirstVersion && !start.starts_with("RAW_0002"))
    failAt(file, 4, "expected version 0001 or 0002 of the file header");
  const std::uint64_t bytes = isFirstVersion ? 24 : mostBytes;
  if (const auto stated = numberAt<std::uint16_t>(start, 8); stated != bytes) {
    failAt(file, 8, fmt::format("expected this version of the file header to have {} bytes, not {}", bytes, stated));
  }
  if (start.size() < bytes) return std::nullopt;
  return FrdFileHeader{bytes, isFirstVersion ? numberAt<std::uint16_t>(start, 10) : numberAt<std::uint32_t>(start, 12),
                       numberAt<std::uint64_t>(start, bytes - 8)};
}

std::optional<FrdFileHeader> readFrdFileHeader(const InputFile& file) {
  const auto start = file.readArray<char>(0, std::min(file.size(), FrdFileHeader::mostBytes), "its start");
  return FrdFileHeader::parse({start.data(), start.size()}, file.path());
}

void FrdEvent::checkHeader(const std::filesystem::path& file) const {
  const std::uint64_t offset = payloadAt - sizeof header;
  if (header.version != FrdEventHeader::latestVersion && (header.version != 5 || header.flags != 0)) {
    failAt(file, offset,
           fmt::format("expected an FRD event of version 5 or 6, not {}; older versions, streamer files (.dat) "
                       "and raw.bin are other formats",
                       header.version));
  }
  if (header.payloadBytes % 8 != 0 || header.payloadBytes > mostEventBytes) {
    failAt(
        file, offset + offsetof(FrdEventHeader, payloadBytes),
        fmt::format("expected a payload of whole 8-byte words and at most 1 GiB, not {} bytes", header.payloadBytes));
  }
}

std::vector<FrdEvent> indexFrdFile(const InputFile& file) {
  const std::optional<FrdFileHeader> stated = readFrdFileHeader(file);
  if (!stated) file.require(0, FrdFileHeader::mostBytes, "a file header or an event");
  // Writers differ in whether this counts the header.
  if (stated.value().fileBytes > file.size()) {
    file.fail(stated->bytes - 8,
              fmt::format("expected the {} bytes that the header states, but the file has {}; is it truncated?",
                          stated->fileBytes, file.size()));
  }
  std::vector<FrdEvent> events;
  for (std::uint64_t offset = stated->bytes; offset < file.size(); offset = events.back().end()) {
    events.push_back({offset + sizeof(FrdEventHeader), file.read<FrdEventHeader>(offset, "an event's header")});
    events.back().checkHeader(file.path());
    file.require(events.back().payloadAt, events.back().header.payloadBytes, "an event's payload");
  }
  if (events.size() < stated->events) {
    file.fail(file.size(),
              fmt::format("expected the {} events that the header states, but the file has {}; is it truncated?",
                          stated->events, events.size()));
  }
  return events;
}

void FrdEvent::read(const InputFile& file, Buffer<RawWords>& words, Buffer<Fragments>& fragments) const {
  words.resize(header.payloadBytes / sizeof(std::uint32_t));
  file.readInto(payloadAt, std::as_writable_bytes(std::span(words.word, words.size)), "an event's payload");
  unpack(file.path(), words, fragments);
}

void FrdEvent::unpack(const std::filesystem::path& file, Buffer<RawWords>& words, Buffer<Fragments>& fragments) const {
  const std::span payload(words.word, words.size);
  if (const std::uint32_t found = frdChecksumOf(payload); found != header.checksum) {
    failAt(file, payloadAt,
           fmt::format("expected event {} of run {} to have the checksum {:08x}, not {:08x}; the file is damaged",
                       header.event, header.run, header.checksum, found));
  }

  // Only its trailer has a fragment's length, so the walk is backwards.
  std::vector<std::span<const std::uint32_t>> kept;
  for (std::size_t end = payload.size(); end > 0;) {
    const std::uint32_t length = wordsInTrailer(payload.data() + end);
    if (length < framingWordsOfFragment || length > end) {
      failAt(file, payloadAt + 4 * end - 8,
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
