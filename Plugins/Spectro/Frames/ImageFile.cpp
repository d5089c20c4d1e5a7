#include "Plugins/Spectro/Frames/ImageFile.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "Framework/Vectorised.h"

namespace penstock::spectro {
namespace {

// Whole rows that stay in the cache while they are converted, and whole compressed tiles, so that none is decoded
// twice.
std::size_t pieceOf(const FitsReader& file, ImageSize size) {
  constexpr int cachedPixels = 1 << 16;
  const double tileRows = std::clamp<double>(file.optionalNumber("ZTILE2").value_or(1), 1, size.height);
  return static_cast<std::size_t>(std::ceil(cachedPixels / (tileRows * size.width)) * tileRows) * size.width;
}

bool fitsSingle(int imageType) { return imageType == FLOAT_IMG || (imageType > 0 && imageType < LONG_IMG); }

PENSTOCK_VECTORISED unsigned maskPiece(const short* flags, short maskingBits, View<Pixels> pixels) {
  constexpr float largest = std::numeric_limits<float>::max();
  unsigned unusable = 0;
#pragma omp simd reduction(+ : unusable)
  for (std::size_t index = 0; index < pixels.size; ++index) {
    const float value = pixels.value[index];
    const float ivar = pixels.weight[index];
    const float weight = (flags[index] & maskingBits) == 0 ? ivar : 0;
    const bool isUsed = (weight > 0) & (weight <= largest) & (std::fabs(value) <= largest);
    pixels.weight[index] = isUsed ? weight : 0;
    pixels.value[index] = isUsed ? value : 0;
    unusable += (isUsed | (weight == 0)) ? 0 : 1;
  }
  return unusable;
}

}  // namespace

ImageFile::ImageFile(const std::filesystem::path& path, const JobInfo* job) : file_(path, job) {
  file_.select("IMAGE");
  const std::vector<long long> shape = file_.shape();
  if (shape.size() != 2 || std::ranges::min(shape) < 1 || std::ranges::max(shape) > mostImageSide) {
    file_.fail(
        fmt::format("its shape is {}, but must be two sides of 1 to {} pixels", describeShape(shape), mostImageSide));
  }
  header_ = {path.string(), {static_cast<int>(shape[1]), static_cast<int>(shape[0])}, file_.cards(), file_.camera()};
  isWide_ = !fitsSingle(file_.imageType());
  for (const std::string_view name : {"IVAR", "MASK"}) {
    if (name == "MASK" && !file_.selectIfPresent(name)) break;
    file_.select(name);
    if (file_.shape() != shape) {
      file_.fail(
          fmt::format("its shape is {}, but that of IMAGE is {}", describeShape(file_.shape()), describeShape(shape)));
    }
    isWide_ = isWide_ || (name == "IVAR" && !fitsSingle(file_.imageType()));
  }
}

void ImageFile::readPlane(const char* name, float* values, float* remainders) {
  file_.select(name);
  const std::size_t pixels = header_.size.pixels();
  const std::size_t piece = pieceOf(file_, header_.size);
  std::vector<double> wide(isWide_ ? piece : 0);
  for (std::size_t first = 0; first < pixels; first += piece) {
    const std::size_t count = std::min(piece, pixels - first);
    if (!isWide_) {
      file_.readPixels(first, std::span(values + first, count));
      continue;
    }
    file_.readPixels(first, std::span(wide).first(count));
    for (std::size_t index = 0; index < count; ++index) {
      values[first + index] = static_cast<float>(wide[index]);
      remainders[first + index] = static_cast<float>(wide[index] - values[first + index]);
    }
  }
}

std::size_t ImageFile::applyMask(View<Pixels> pixels, std::uint16_t usableBits) {
  const bool isShort = file_.selectIfPresent("MASK") && file_.imageType() == SHORT_IMG;
  std::vector<short> flags(pieceOf(file_, header_.size));
  std::vector<double> wideFlags(isShort ? 0 : flags.size());
  std::size_t unusable = 0;
  for (std::size_t first = 0; first < pixels.size; first += flags.size()) {
    const std::size_t count = std::min(flags.size(), pixels.size - first);
    if (isShort) {
      file_.readPixels(first, std::span(flags).first(count));
    } else if (hasMask()) {
      file_.readPixels(first, std::span(wideFlags).first(count));
      std::ranges::transform(wideFlags, flags.begin(), [&](double flag) {
        const bool isBits = flag >= 0 && flag <= usableBits && flag == std::floor(flag);
        return !isBits || (static_cast<unsigned>(flag) | usableBits) != usableBits;
      });
    }
    unusable += maskPiece(flags.data(), static_cast<short>(isShort ? ~usableBits : 1), {pixels.fromRow(first), count});
  }
  return unusable;
}

std::size_t ImageFile::read(View<Pixels> pixels, View<PixelRemainders> remainders, std::uint16_t usableBits) {
  readPlane("IMAGE", pixels.value, remainders.value);
  readPlane("IVAR", pixels.weight, remainders.weight);
  const std::size_t unusable = applyMask(pixels, usableBits);
  for (std::size_t pixel = 0; pixel < remainders.size; ++pixel) {
    if (pixels.weight[pixel] == 0) remainders.value[pixel] = remainders.weight[pixel] = 0;
  }
  return unusable;
}

FitsFile encodeImage(const ImageHeader& header, ConstView<Pixels> pixels) {
  const std::vector<long long> shape{header.size.height, header.size.width};
  FitsWriter writer(pixels.size * 2 * sizeof(float));
  writer.beginImage("IMAGE", FLOAT_IMG, shape);
  writer.addCards(header.cards);
  writer.addPixels<float>({pixels.value, pixels.size});
  writer.beginImage("IVAR", FLOAT_IMG, shape);
  writer.addPixels<float>({pixels.weight, pixels.size});
  std::vector<short> flags(pixels.size);
  std::transform(pixels.weight, pixels.weight + pixels.size, flags.begin(), [](float weight) { return weight == 0; });
  writer.beginCompressedImage("MASK", shape);
  writer.addPixels<short>(flags);
  writer.addWholeHdu(header.fibermap.hdu);
  return writer.finish();
}

}  // namespace penstock::spectro
