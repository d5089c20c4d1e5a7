#pragma once

// CMS's raw files. The layout is in docs/tracking/pixel-data.md.

#include <optional>
#include <span>
#include <vector>

#include "Plugins/Pixel/Raw/RawFile.h"

namespace penstock::pixel {

struct FrdEventHeader {
  static constexpr std::uint16_t latestVersion = 6;

  std::uint16_t version;
  std::uint16_t flags;
  std::uint32_t run;
  std::uint32_t luminosityBlock;
  std::uint32_t event;
  std::uint32_t payloadBytes;
  std::uint32_t checksum;

  bool operator==(const FrdEventHeader&) const = default;
};

// CRC-32C, of at most mostEventBytes.
std::uint32_t frdChecksumOf(std::span<const std::uint32_t> payload);

// What a fragment's first and last 64-bit words say of it. That is all that tells the fragments of a payload apart.
inline std::uint32_t fedInHeader(const std::uint32_t* fragment) { return fragment[0] >> 8U & 0xFFFU; }
inline std::uint32_t wordsInTrailer(const std::uint32_t* end) { return 2 * (end[-1] & 0xFFFFFFU); }

// Where a file's events begin, and what its header, if it has one, says of them. Its writer fills that in last.
struct FrdFileHeader {
  static constexpr std::size_t mostBytes = 32;

  // `start` is what the file begins with. Nothing if that is too little to tell. Throws Error for a wrong header.
  static std::optional<FrdFileHeader> parse(std::string_view start, const std::filesystem::path& file);

  std::uint64_t bytes = 0;
  std::uint64_t events = 0;
  std::uint64_t fileBytes = 0;
};

// One event of a file or a pipe.
struct FrdEvent {
  // Throws Error unless the header is one of an event.
  void checkHeader(const std::filesystem::path& file) const;
  // `words` holds its payload. Checks all of that, and keeps the fragments of the pixel detector.
  void unpack(const std::filesystem::path& file, Buffer<RawWords>& words, Buffer<Fragments>& fragments) const;
  // The same, from the file. Any thread may call it.
  void read(const InputFile& file, Buffer<RawWords>& words, Buffer<Fragments>& fragments) const;
  std::uint64_t end() const { return payloadAt + header.payloadBytes; }

  std::uint64_t payloadAt;
  FrdEventHeader header;
};

inline constexpr std::string_view frdKind = "a raw file of CMS, in the format FRD";

// Nothing if the file is too short to tell.
std::optional<FrdFileHeader> readFrdFileHeader(const InputFile& file);
// Reads the headers alone. Throws Error unless the file is whole.
std::vector<FrdEvent> indexFrdFile(const InputFile& file);

}  // namespace penstock::pixel
