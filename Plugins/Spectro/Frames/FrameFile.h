#pragma once

// The files that gpu_specter's spex and desispec's desi_extract_spectra write.

#include "Plugins/Spectro/Frames/ImageFile.h"

namespace penstock::spectro {

// What a module that makes files learns in prepare.
struct FileMaker {
  const JobInfo* job = nullptr;
  std::string method;  // JobInfo::methodOf its file
};

struct FrameForm {
  bool isDesispec;  // its MASK bits, and the paths of the inputs
  bool hasScores;
  bool hasPixmaskFraction;
};

FitsFile encodeFrame(const FileMaker& maker, const Layout& layout, const ImageHeader& image,
                     ConstView<SpectrumBins> bins, ConstView<ResolutionBands> resolution, const FrameForm& form);

FitsFile encodeModel(const FileMaker& maker, const ImageHeader& image, ConstView<ModelPixels> model);

// Whichever program wrote it.
bool isFrameFile(const std::filesystem::path& path);
bool isModelFile(const std::filesystem::path& path);

}  // namespace penstock::spectro
