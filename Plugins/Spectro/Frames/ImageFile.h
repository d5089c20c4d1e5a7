#pragma once

// DESI's preprocessed CCD images.

#include <map>

#include "Plugins/Spectro/Extraction/Formulas.h"
#include "Plugins/Spectro/Fits/FitsWriter.h"
#include "Plugins/Spectro/Frames/Fibermap.h"

namespace penstock::spectro {

inline constexpr int mostImageSide = 16384;

// All of an image but its pixels.
struct ImageHeader {
  std::string name;
  ImageSize size;
  std::vector<std::string> cards;
  std::string camera;
  Fibermap fibermap{};                          // of the fibres that are extracted
  std::map<std::string, std::string> inputs{};  // paths, by the keyword that desispec gives each
  std::string origin{};                         // ImageOrigin::text
};

class ImageFile {
 public:
  explicit ImageFile(const std::filesystem::path& path, const JobInfo* job = nullptr);

  const ImageHeader& header() const { return header_; }
  // Whether single precision would lose anything.
  bool isWide() const { return isWide_; }

  bool hasMask() const { return file_.has("MASK"); }
  Fibermap fibermap(int firstRow, int rows) { return readFibermap(file_, header_.camera, firstRow, rows); }

  // A pixel whose MASK has any bit but the usable ones becomes a zero with no weight.
  // `remainders` is empty unless the file is wide. A pixel that has a weight but is not finite, or whose weight is
  // negative or not finite, does too. Returns how many of those there are.
  std::size_t read(View<Pixels> pixels, View<PixelRemainders> remainders, std::uint16_t usableBits = 0);

 private:
  void readPlane(const char* name, float* values, float* remainders);
  std::size_t applyMask(View<Pixels> pixels, std::uint16_t usableBits);

  FitsReader file_;
  ImageHeader header_;
  bool isWide_ = false;
};

// Pixels with no weight are masked.
FitsFile encodeImage(const ImageHeader& header, ConstView<Pixels> pixels);

}  // namespace penstock::spectro
