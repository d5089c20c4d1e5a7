#pragma once

#include <vector>

#include "DataFormats/RawData.h"
#include "Framework/Buffer.h"
#include "Plugins/Pixel/InputFile.h"

namespace penstock::pixel {

// raw.bin. It has no index, so opening it walks its fragments once, and checks them all before the first event.
class RawFile {
 public:
  static constexpr std::uint64_t mostEventBytes = std::uint64_t{1} << 30;

  explicit RawFile(const std::filesystem::path& path);

  std::uint64_t events() const { return starts_.size() - 1; }
  // May block, and may be called from several threads.
  void read(std::uint64_t event, Buffer<RawWords>& words, Buffer<Fragments>& fragments) const;

 private:
  template <class WordAt, class OnFragment>
  std::uint64_t walk(std::uint64_t event, WordAt wordAt, OnFragment onFragment) const;

  InputFile file_;
  std::vector<std::uint64_t> starts_{0};  // of each event, then the end of the file
};

}  // namespace penstock::pixel
