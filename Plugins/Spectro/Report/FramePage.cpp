#include "Plugins/Spectro/Report/FramePage.h"

#include <fmt/format.h>

#include <algorithm>

#include "Framework/Report.h"
#include "Plugins/Spectro/Frames/FrameBin.h"

namespace penstock::spectro {
namespace {

constexpr int pictureSide = 440;
constexpr double residualRange = 5;

double quantile(std::vector<double> values, double share) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return NAN;
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

void addFacts(Report& page, const Layout& layout, ConstView<SpectrumBins> bins) {
  std::vector<double> significances;
  std::vector<double> chi2s;
  for (int fibre = 0; fibre < layout.fibres; ++fibre) {
    for (std::size_t row = binRow(layout, fibre, 0); row < binRow(layout, fibre, layout.bins); ++row) {
      if (!FrameBin(layout, bins, row).hasData()) continue;
      significances.push_back(bins.significance[row]);
      chi2s.push_back(bins.chi2pix[row]);
    }
  }
  page.table({"Fibres", "Wavelengths, Å", "Bins", "Masked bins", "Median signal to noise", "Median CHI2PIX"},
             {{fmt::format("{} to {}", layout.firstFibre, layout.firstFibre + layout.fibres - 1),
               fmt::format("{:g} to {:g}", layout.frameWavelength(0), layout.frameWavelength(layout.bins - 1)),
               fmt::format("{} of {:g} Å", layout.bins, layout.range.step),
               std::to_string(static_cast<std::size_t>(layout.fibres) * layout.bins - chi2s.size()),
               fmt::format("{:.1f}", quantile(significances, 0.5)), fmt::format("{:.2f}", quantile(chi2s, 0.5))}});
}

// The stretch whose highest point is lowest, so that its error bars can be seen.
std::vector<Plot::Point> quietestStretch(std::vector<Plot::Point> points) {
  constexpr std::size_t length = 50;
  std::erase_if(points, [](const Plot::Point& point) { return std::isnan(point.y); });
  std::span<const Plot::Point> quietest = points;
  const auto highest = [](std::span<const Plot::Point> stretch) {
    return std::ranges::max(stretch, {}, &Plot::Point::y).y;
  };
  for (std::size_t first = 0; first + length <= points.size(); first += length / 2) {
    const auto stretch = std::span(points).subspan(first, length);
    if (highest(stretch) <= highest(quietest)) quietest = stretch;
  }
  return {quietest.begin(), quietest.end()};
}

void addSpectrum(Report& page, const Layout& layout, ConstView<SpectrumBins> bins, int fibre) {
  Plot::Series flux{"flux", Plot::Style::Line, {}};
  Plot::Series error{"error", Plot::Style::Line, {}};
  std::vector<Plot::Point> withBars;
  for (int bin = 0; bin < layout.bins; ++bin) {
    const std::size_t row = binRow(layout, fibre, bin);
    const bool isMeasured = bins.inverse_error[row] != 0 && bins.pixmask_fraction[row] < 0.5;
    const double value = isMeasured ? fluxOf(bins, row) / layout.step : NAN;
    const double sigma = isMeasured ? 1 / std::fabs(bins.inverse_error[row] * layout.step) : NAN;
    flux.points.push_back({layout.frameWavelength(bin), value});
    error.points.push_back({layout.frameWavelength(bin), sigma});
    withBars.push_back({layout.frameWavelength(bin), value, sigma, sigma});
  }
  const std::string name = fmt::format("Fibre {}", layout.firstFibre + fibre);
  const Plot::Axis x{"wavelength, Å"};
  const Plot::Axis y{"electrons per Å"};
  page.plot({name, x, y, {flux, error}, 780, 180});
  page.plot({name + ", a faint stretch", x, y, {{"", Plot::Style::Points, quietestStretch(withBars)}}, 380, 180});
}

// Each `shrink` by `shrink` pixels of the box become one.
void addPictures(Report& page, ImageSize size, ConstView<Pixels> pixels, ConstView<ModelPixels> model, Box box) {
  const int side = std::max(box.width(), box.height());
  const int shrink = (side + pictureSide - 1) / pictureSide;
  const ImageSize shown{(box.width() + shrink - 1) / shrink, (box.height() + shrink - 1) / shrink};
  std::vector<double> counts(shown.pixels());
  std::vector<double> images(shown.pixels());
  std::vector<double> models(shown.pixels());
  std::vector<double> residuals(shown.pixels());
  for (int y = box.bottom; y < box.top; ++y) {
    for (int x = box.left; x < box.right; ++x) {
      const std::size_t pixel = size.at(x, y);
      const std::size_t cell = shown.at((x - box.left) / shrink, (y - box.bottom) / shrink);
      if (pixels.weight[pixel] == 0) continue;
      counts[cell] += 1;
      images[cell] += pixels.value[pixel];
      models[cell] += model.value[pixel];
      residuals[cell] += (pixels.value[pixel] - model.value[pixel]) * std::sqrt(pixels.weight[pixel]);
    }
  }
  for (std::size_t cell = 0; cell < counts.size(); ++cell) {
    images[cell] /= counts[cell];
    models[cell] /= counts[cell];
    residuals[cell] = 0.5 + 0.5 * residuals[cell] / std::sqrt(counts[cell]) / residualRange;
  }
  const double brightest = std::fmax(1, quantile(images, 0.998));
  constexpr double stretch = 150;
  for (std::vector<double>* levels : {&images, &models}) {
    for (double& level : *levels) level = std::asinh(stretch * level / brightest) / std::asinh(stretch);
  }

  page.paragraph(fmt::format("Columns {} to {} and rows {} to {}{}.", box.left, box.right - 1, box.bottom, box.top - 1,
                             shrink > 1 ? fmt::format(", in blocks of {0} by {0} pixels", shrink) : ""));
  const auto width = static_cast<unsigned>(shown.width);
  const auto zoom = static_cast<unsigned>(std::max(1, pictureSide / side));
  page.picture({fmt::format("Image, 0 to {:.0f} electrons", brightest), Picture::Palette::Grey, width, images, zoom});
  page.picture({"Model, on the same scale", Picture::Palette::Grey, width, models, zoom});
  page.picture({fmt::format("Residual, −{0:g} σ (blue) to +{0:g} σ (red)", residualRange), Picture::Palette::BlueToRed,
                width, residuals, zoom});
}

}  // namespace

std::string drawFrame(const Spots& spots, const ImageHeader& header, ConstView<Pixels> pixels,
                      ConstView<SpectrumBins> bins, ConstView<ModelPixels> model) {
  const Layout& layout = spots.layout;
  Report page(pageKind + header.name);
  addFacts(page, layout, bins);

  page.heading("Spectra");
  page.paragraph("Errors are one standard deviation. Bins whose spot is more than half masked are left out.");
  const int shown = std::min(layout.fibres, 4);
  for (int index = 0; index < shown; ++index)
    addSpectrum(page, layout, bins, (2 * index + 1) * layout.fibres / (2 * shown));

  page.heading("Image, model and residual");
  page.paragraph(
      "Masked pixels are yellow. The model is made of the decorrelated flux, which is smoother than the "
      "light itself, so narrow lines leave a residual. So does light outside the wavelength range.");
  Box all{header.size.width, 0, header.size.height, 0};
  for (const Patch& patch : spots.patches) {
    if (patch.fitsRows(header.size.height)) all = joined(all, patch.box);
  }
  addPictures(page, header.size, pixels, model, all);
  constexpr int closeSide = pictureSide / 4;
  const int left = all.left + std::max(0, all.width() - closeSide) / 2;
  const int bottom = all.bottom + std::max(0, all.height() - closeSide) / 2;
  addPictures(page, header.size, pixels, model,
              {left, std::min(all.right, left + closeSide), bottom, std::min(all.top, bottom + closeSide)});
  return page.toHtml();
}

}  // namespace penstock::spectro
