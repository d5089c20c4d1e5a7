// A picture is embedded as a BMP file with a palette, which every browser shows and which needs no compressor.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "Framework/Error.h"
#include "Framework/Report.h"

namespace penstock {
namespace {

constexpr unsigned paletteSize = 256;
constexpr unsigned missingColour = paletteSize - 1;
constexpr unsigned topColour = paletteSize - 2;

std::uint32_t colourOf(Picture::Palette palette, unsigned index) {
  if (index == missingColour) return 0xE6C200;
  if (palette == Picture::Palette::Grey) return 0x010101 * (index * 0xFF / topColour);
  const unsigned pale = std::min(index, topColour - index) * 2 * 0xFF / topColour;
  return 2 * index < topColour ? 0x0000FF + 0x010100 * pale : 0xFF0000 + 0x000101 * pale;
}

std::string bitmapOf(const Picture& picture) {
  constexpr std::size_t infoBytes = 40;
  constexpr std::size_t pixelsStart = 14 + infoBytes + 4 * paletteSize;
  constexpr std::size_t onePlaneOfBytes = 0x80001;
  const std::size_t height = picture.levels.size() / picture.width;
  const std::size_t rowBytes = (picture.width + 3) / 4 * 4;
  std::string bytes = "BM";
  const auto addWords = [&](std::initializer_list<std::size_t> words) {
    for (const std::size_t word : words) {
      for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(word >> shift);
    }
  };
  addWords({pixelsStart + height * rowBytes, 0, pixelsStart});
  addWords({infoBytes, picture.width, height, onePlaneOfBytes, 0, 0, 0, 0, paletteSize, 0});
  for (unsigned index = 0; index < paletteSize; ++index) addWords({colourOf(picture.palette, index)});
  for (std::size_t pixel = 0; pixel < picture.levels.size(); ++pixel) {
    const double level = picture.levels[pixel];
    bytes +=
        static_cast<char>(std::isnan(level) ? missingColour : std::lround(std::clamp(level, 0.0, 1.0) * topColour));
    if ((pixel + 1) % picture.width == 0) bytes.append(rowBytes - picture.width, '\0');
  }
  return bytes;
}

std::string base64Of(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view group = bytes.substr(first, 3);
    std::uint32_t bits = 0;
    for (std::size_t index = 0; index < group.size(); ++index)
      bits |= std::uint32_t{static_cast<unsigned char>(group[index])} << (16 - 8 * index);
    for (std::size_t index = 0; index < 4; ++index)
      text += index > group.size() ? '=' : digits[bits >> (18 - 6 * index) & 63];
  }
  return text;
}

}  // namespace

void Report::picture(const Picture& picture) {
  if (picture.width == 0 || picture.levels.size() % picture.width != 0) {
    throw Error(fmt::format("the picture '{}' has {} levels, which are not whole rows of {}", picture.title,
                            picture.levels.size(), picture.width));
  }
  body_ += fmt::format(
      "<figure><figcaption>{0}</figcaption><img alt=\"{0}\" width=\"{1}\" "
      "src=\"data:image/bmp;base64,{2}\"></figure>\n",
      detail::escapeMarkup(picture.title), picture.width * picture.zoom, base64Of(bitmapOf(picture)));
}

}  // namespace penstock
