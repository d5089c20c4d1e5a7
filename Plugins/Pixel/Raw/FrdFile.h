#pragma once

// CMS's raw files. The layout is in docs/tracking/pixel-data.md.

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
};

// CRC-32C, of at most mostEventBytes.
std::uint32_t frdChecksumOf(std::span<const std::uint32_t> payload);

// What a fragment's first and last 64-bit words say of it. That is all that tells the fragments of a payload apart.
inline std::uint32_t fedInHeader(const std::uint32_t* fragment) { return fragment[0] >> 8U & 0xFFFU; }
inline std::uint32_t wordsInTrailer(const std::uint32_t* end) { return 2 * (end[-1] & 0xFFFFFFU); }

// Opening it reads the headers alone. It is open only while it is read.
class FrdFile {
 public:
  explicit FrdFile(const std::filesystem::path& path);

  std::uint64_t events() const { return events_.size(); }
  const FrdEventHeader& header(std::uint64_t event) const { return events_[event].header; }
  // Checks the whole event, and keeps the fragments of the pixel detector. Any thread may call it.
  void read(std::uint64_t event, Buffer<RawWords>& words, Buffer<Fragments>& fragments) const;

 private:
  struct IndexedEvent {
    std::uint64_t payloadAt;
    FrdEventHeader header;
  };

  std::filesystem::path path_;
  std::vector<IndexedEvent> events_;
};

}  // namespace penstock::pixel
