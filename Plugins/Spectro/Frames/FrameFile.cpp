#include "Plugins/Spectro/Frames/FrameFile.h"

#include "Framework/Error.h"
#include "Plugins/Spectro/Frames/FrameBin.h"
#include "Plugins/Spectro/Frames/Origin.h"
#include "Plugins/Spectro/Frames/Scores.h"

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

void describeFlux(FitsWriter& writer, const Layout& layout, const ImageHeader& image) {
  writer.addKeyword("BUNIT", "electron/Angstrom");
  writer.addKeyword("FIBERMIN", image.fibermap.leastFibre);
  writer.addKeyword("SPECMIN", layout.firstFibre);
  writer.addKeyword("NSPEC", layout.fibres);
  writer.addKeyword("WAVEMIN", layout.range.least);
  writer.addKeyword("WAVEMAX", layout.range.most);
  writer.addKeyword("WAVESTEP", layout.range.step);
  if (layout.barycentricFactor != 1) writer.addKeyword("HELIOCOR", layout.barycentricFactor);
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
                     ConstView<SpectrumBins> bins, ConstView<ResolutionBands> resolution, const FrameForm& form) {
  constexpr std::size_t bytesPerBin = 4 * sizeof(float) + sizeof(long long);
  FitsWriter writer(bins.size * bytesPerBin + resolution.size * sizeof(float) + image.fibermap.hdu.size(), maker.job);
  const std::vector<long long> shape{layout.fibres, layout.bins};
  const auto binAt = [&](std::size_t row) { return FrameBin(layout, bins, row); };

  writer.beginImage("FLUX", FLOAT_IMG, shape);
  writer.addCards(image.cards);
  describeFlux(writer, layout, image);
  if (form.isDesispec) {
    writer.addKeyword("SPECTER", ("penstock " + maker.job->version).c_str());
    for (const auto& [keyword, path] : image.inputs) writer.addKeyword(keyword.c_str(), path.c_str());
  }
  addOrigin(writer, image.origin + maker.method);
  addRows<float>(writer, layout, layout.fibres, [&](std::size_t row) { return binAt(row).flux; });
  writer.beginImage("IVAR", FLOAT_IMG, shape);
  addRows<float>(writer, layout, layout.fibres, [&](std::size_t row) { return binAt(row).ivar; });
  writer.beginImage("MASK", form.isDesispec ? ULONG_IMG : LONGLONG_IMG, shape);
  addRows<long long>(writer, layout, layout.fibres, [&](std::size_t row) {
    return form.isDesispec ? binAt(row).desispecMask() : static_cast<unsigned>(!binAt(row).hasData());
  });
  writer.beginImage("WAVELENGTH", DOUBLE_IMG, {layout.bins});
  writer.addKeyword("BUNIT", "Angstrom");
  addRows<double>(writer, layout, 1, [&](std::size_t bin) { return layout.frameWavelength(static_cast<int>(bin)); });
  writer.beginImage("RESOLUTION", FLOAT_IMG, {layout.fibres, layout.diagonals(), layout.bins});
  addRows<float>(writer, layout, layout.fibres * layout.diagonals(),
                 [&](std::size_t row) { return isFiniteAsFloat(resolution.value[row]) ? resolution.value[row] : 0; });
  writer.addWholeHdu(image.fibermap.hdu);
  writer.beginImage("CHI2PIX", FLOAT_IMG, shape);
  addRows<float>(writer, layout, layout.fibres, [&](std::size_t row) { return binAt(row).chi2pix; });
  if (form.hasScores) addScores(writer, layout, bins);
  if (form.hasPixmaskFraction) {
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
