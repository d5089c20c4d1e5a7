#include "Plugins/Spectro/Frames/Scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "Plugins/Spectro/Frames/FrameBin.h"

namespace penstock::spectro {
namespace {

struct ScoredBand {
  char arm;
  double least;
  double end;
};

ScoredBand bandOf(const Layout& layout) {
  const double middle = (layout.frameWavelength(0) + layout.frameWavelength(layout.bins - 1)) / 2;
  if (middle <= 5800) return {'B', 4000, 5800};
  return middle < 7600 ? ScoredBand{'R', 5800, 7600} : ScoredBand{'Z', 7600, 9800};
}

std::vector<int> scoredBins(const Layout& layout) {
  const ScoredBand band = bandOf(layout);
  std::vector<int> bins;
  for (int bin = 0; bin < layout.bins; ++bin) {
    if (layout.frameWavelength(bin) >= band.least && layout.frameWavelength(bin) < band.end) bins.push_back(bin);
  }
  return bins;
}

double medianOf(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return values.size() % 2 == 1 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

}  // namespace

bool canBeScored(const Layout& layout) { return !scoredBins(layout).empty(); }

// desispec takes the flux for counts per bin here, although it is per Angstrom. Its readers expect those values.
void addScores(FitsWriter& writer, const Layout& layout, ConstView<SpectrumBins> bins) {
  const auto column = [arm = bandOf(layout).arm](const char* name) {
    return FitsWriter::Column{fmt::format("{}_{}", name, arm), "D"};
  };
  writer.beginTable("SCORES", {column("SUM_RAW_COUNT"), column("MEDIAN_RAW_COUNT"), column("MEDIAN_RAW_SNR")});
  const std::vector<int> scored = scoredBins(layout);
  for (int fibre = 0; fibre < layout.fibres; ++fibre) {
    std::vector<double> fluxes;
    std::vector<double> ratios;
    for (const int bin : scored) {
      const FrameBin value(layout, bins, binRow(layout, fibre, bin));
      fluxes.push_back(value.flux);
      ratios.push_back(value.flux * std::sqrt(value.ivar / layout.range.step));
    }
    writer.setCell(0, fibre, std::array{std::accumulate(fluxes.begin(), fluxes.end(), 0.0)});
    writer.setCell(1, fibre, std::array{medianOf(fluxes) / layout.range.step});
    writer.setCell(2, fibre, std::array{medianOf(ratios)});
  }
}

}  // namespace penstock::spectro
