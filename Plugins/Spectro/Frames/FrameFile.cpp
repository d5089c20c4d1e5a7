#include "Plugins/Spectro/Frames/FrameFile.h"

#include "Framework/Error.h"
#include "Plugins/Spectro/Frames/Origin.h"

namespace penstock::spectro {
namespace {

// CFITSIO passes short writes through a buffer of 2880 bytes, so rows are gathered first.
template <class T, class ValueAt>
void addRows(FitsWriter& writer, const Layout& layout, int rows, const ValueAt& valueAt) {
  constexpr int rowsAtOnce = 32;
  std::vector<T> values(static_cast<std::size_t>(std::min(rows, rowsAtOnce)) * layout.bins);
  for (int first = 0; first < rows; first += rowsAtOnce) {
    T* next = values.data();
    for (int row = first; row < std::min(rows, first + rowsAtOnce); ++row) {
      for (int bin = 0; bin < layout.bins; ++bin) *next++ = static_cast<T>(valueAt(binRow(layout, row, bin)));
    }
    writer.addPixels<T>({values.data(), next});
  }
}

std::vector<std::string> hdusOf(const std::filesystem::path& path) {
  try {
    return FitsReader(path).names();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

FitsFile encodeFrame(const FileMaker& maker, const Layout& layout, const ImageHeader& image,
                     ConstView<SpectrumBins> bins, ConstView<ResolutionBands> resolution, bool withPixmaskFraction) {
  constexpr std::size_t bytesPerBin = 4 * sizeof(float) + sizeof(long long);
  FitsWriter writer(bins.size * bytesPerBin + resolution.size * sizeof(float) + image.fibermap.size(), maker.job);
  const std::vector<long long> shape{layout.fibres, layout.bins};
  const auto ivarAt = [&](std::size_t row) {
    return bins.inverse_error[row] * bins.inverse_error[row] * (layout.step * layout.step);
  };

  writer.beginImage("FLUX", FLOAT_IMG, shape);
  writer.addCards(image.cards);
  addOrigin(writer, image.origin + maker.method);
  addRows<float>(writer, layout, layout.fibres, [&](std::size_t row) { return fluxOf(bins, row) / layout.step; });
  writer.beginImage("IVAR", FLOAT_IMG, shape);
  addRows<float>(writer, layout, layout.fibres, ivarAt);
  writer.beginImage("MASK", LONGLONG_IMG, shape);
  addRows<long long>(writer, layout, layout.fibres, [&](std::size_t row) { return ivarAt(row) == 0; });
  writer.beginImage("WAVELENGTH", DOUBLE_IMG, {layout.bins});
  addRows<double>(writer, layout, 1, [&](std::size_t bin) { return layout.wavelength(static_cast<int>(bin)); });
  writer.beginImage("RESOLUTION", FLOAT_IMG, {layout.fibres, layout.diagonals(), layout.bins});
  addRows<float>(writer, layout, layout.fibres * layout.diagonals(),
                 [&](std::size_t row) { return resolution.value[row]; });
  writer.addWholeHdu(image.fibermap);
  writer.beginImage("CHI2PIX", FLOAT_IMG, shape);
  addRows<float>(writer, layout, layout.fibres, [&](std::size_t row) { return bins.chi2pix[row]; });
  if (withPixmaskFraction) {
    writer.beginImage("PIXMASK_FRACTION", FLOAT_IMG, shape);
    addRows<float>(writer, layout, layout.fibres, [&](std::size_t row) { return bins.pixmask_fraction[row]; });
  }
  markLastHdu(writer);
  return writer.finish();
}

FitsFile encodeModel(const FileMaker& maker, const ImageHeader& image, ConstView<ModelPixels> model) {
  FitsWriter writer(model.size * sizeof(double), maker.job);
  writer.beginImage("MODEL", DOUBLE_IMG, {image.size.height, image.size.width});
  writer.addCards(image.cards);
  addOrigin(writer, image.origin + maker.method);
  markLastHdu(writer);
  writer.addPixels<double>({model.value, model.size});
  return writer.finish();
}

bool isFrameFile(const std::filesystem::path& path) {
  const std::vector<std::string> start{"FLUX", "IVAR", "MASK", "WAVELENGTH", "RESOLUTION"};
  return std::ranges::mismatch(start, hdusOf(path)).in1 == start.end();
}

bool isModelFile(const std::filesystem::path& path) { return hdusOf(path) == std::vector<std::string>{"MODEL"}; }

}  // namespace penstock::spectro
