#pragma once

// What made a frame or a model. It stands in the file's first header, and --resume trusts nothing else.

#include <map>

#include "Plugins/Spectro/Fits/FitsWriter.h"

namespace penstock::spectro {

// The source's part of it, for one image.
struct ImageOrigin {
  std::string name;                            // outputs name their files after it
  std::string keys;                            // a line for each key that applies to it
  std::map<std::string, std::string> files{};  // paths, by what they are

  // The keys, and the files' contents, which it reads.
  std::string text() const;
  bool isReadable() const;
};

// As a table of conditions.
std::vector<char> encodeOrigins(const std::vector<ImageOrigin>& origins);
std::vector<ImageOrigin> decodeOrigins(std::span<const char> table);

// To the first header.
void addOrigin(FitsWriter& writer, const std::string& text);
// To the last, since a file that is cut between two HDUs is still valid.
void markLastHdu(FitsWriter& writer);

// Nothing if the file is whole, and was made by `method` from this image.
std::optional<std::string> whyNotMadeFrom(const std::filesystem::path& path, const ImageOrigin& image,
                                          const std::string& method, const JobInfo& job);

}  // namespace penstock::spectro
