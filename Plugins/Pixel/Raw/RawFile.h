#pragma once

#include <vector>

#include "DataFormats/RawData.h"
#include "Framework/Buffer.h"
#include "Plugins/Pixel/InputFile.h"

namespace penstock::pixel {

inline constexpr std::uint64_t mostEventBytes = std::uint64_t{1} << 30;

// For an event of a source that has no CMS numbers, by its place from 0.
inline void writePlainHeader(std::uint64_t number, View<RawHeader> header) {
  header.run[0] = header.luminosity_block[0] = header.flags[0] = 1;
  header.event_number[0] = number + 1;
}

// raw.bin. It has no index, so opening it walks its fragments once, and checks them all before the first event.
// It is open only while it is read.
class RawFile {
 public:
  explicit RawFile(const std::filesystem::path& path);

  std::uint64_t events() const { return starts_.size() - 1; }
  std::size_t wordsOf(std::uint64_t event) const {
    return (starts_[event + 1] - starts_[event]) / sizeof(std::uint32_t);
  }
  // `words` has that many rows. May block, and may be called from several threads.
  void read(std::uint64_t event, const View<RawWords>& words, Buffer<Fragments>& fragments) const;

 private:
  template <class WordAt, class OnFragment>
  std::uint64_t walk(const InputFile& file, std::uint64_t event, WordAt wordAt, OnFragment onFragment) const;

  std::filesystem::path path_;
  std::vector<std::uint64_t> starts_{0};  // of each event, then the end of the file
};

}  // namespace penstock::pixel
