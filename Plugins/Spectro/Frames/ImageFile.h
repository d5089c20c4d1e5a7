#pragma once

// DESI's preprocessed CCD images.

#include "Plugins/Spectro/Extraction/Formulas.h"
#include "Plugins/Spectro/Fits/FitsReader.h"
#include "Plugins/Spectro/Fits/FitsWriter.h"

namespace penstock::spectro {

inline constexpr int mostImageSide = 16384;

// All of an image but its pixels.
struct ImageHeader {
  std::string name;
  ImageSize size;
  std::vector<std::string> cards;
  std::string fibermap;  // the whole HDU
  std::string camera;
  std::string origin{};  // ImageOrigin::text
};

class ImageFile {
 public:
  explicit ImageFile(const std::filesystem::path& path, const JobInfo* job = nullptr);

  const ImageHeader& header() const { return header_; }
  // Whether single precision would lose anything.
  bool isWide() const { return isWide_; }

  // `remainders` is empty unless the file is wide. A pixel that has a weight but is not finite, or whose weight is
  // negative or not finite, becomes a masked zero. Returns how many did.
  std::size_t read(View<Pixels> pixels, View<PixelRemainders> remainders);

 private:
  void readPlane(const char* name, float* values, float* remainders);
  std::size_t applyMask(View<Pixels> pixels);

  FitsReader file_;
  ImageHeader header_;
  bool isWide_ = false;
};

// Pixels with no weight are masked.
FitsFile encodeImage(const ImageHeader& header, ConstView<Pixels> pixels);

}  // namespace penstock::spectro
