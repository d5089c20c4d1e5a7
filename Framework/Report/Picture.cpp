#include <fmt/format.h>
#include <png.h>

#include <algorithm>
#include <array>
#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>

#include "Framework/Error.h"
#include "Framework/Report.h"

namespace penstock {
namespace {

constexpr unsigned paletteSize = 256;
constexpr unsigned missingColour = paletteSize - 1;
constexpr unsigned topColour = paletteSize - 2;

std::array<png_byte, 3> colourOf(Picture::Palette palette, unsigned index) {
  if (index == missingColour) return {0xE6, 0xC2, 0};
  const auto grey = static_cast<png_byte>(index * 0xFF / topColour);
  if (palette == Picture::Palette::Grey) return {grey, grey, grey};
  const auto pale = static_cast<png_byte>(std::min(index, topColour - index) * 2 * 0xFF / topColour);
  if (2 * index < topColour) return {pale, pale, 0xFF};
  return {0xFF, pale, pale};
}

std::string pngOf(const Picture& picture) {
  std::array<std::array<png_byte, 3>, paletteSize> palette{};
  for (unsigned index = 0; index < paletteSize; ++index) palette[index] = colourOf(picture.palette, index);
  std::vector<png_byte> pixels(picture.levels.size());
  std::ranges::transform(picture.levels, pixels.begin(), [](double level) {
    return static_cast<png_byte>(std::isnan(level) ? missingColour
                                                   : std::lround(std::clamp(level, 0.0, 1.0) * topColour));
  });
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = picture.width;
  image.height = static_cast<png_uint_32>(pixels.size() / picture.width);
  image.format = PNG_FORMAT_RGB_COLORMAP;
  image.colormap_entries = paletteSize;
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  const png_int_32 bottomUp = -static_cast<png_int_32>(picture.width);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), bottomUp, palette.data()) == 0) {
    throw Error(fmt::format("cannot draw the picture '{}': {}", picture.title, image.message));
  }
  return bytes.substr(0, size);
}

std::string base64Of(const std::string& bytes) {
  using Digits =
      boost::archive::iterators::base64_from_binary<boost::archive::iterators::transform_width<const char*, 6, 8>>;
  return std::string(Digits(bytes.data()), Digits(bytes.data() + bytes.size())).append((3 - bytes.size() % 3) % 3, '=');
}

}  // namespace

void Report::picture(const Picture& picture) {
  if (picture.width == 0 || picture.levels.size() % picture.width != 0) {
    throw Error(fmt::format("the picture '{}' has {} levels, which are not whole rows of {}", picture.title,
                            picture.levels.size(), picture.width));
  }
  body_ += fmt::format(
      "<figure><figcaption>{0}</figcaption><img alt=\"{0}\" width=\"{1}\" "
      "src=\"data:image/png;base64,{2}\"></figure>\n",
      detail::escapeMarkup(picture.title), picture.width * picture.zoom,
      picture.levels.empty() ? "" : base64Of(pngOf(picture)));
}

}  // namespace penstock
