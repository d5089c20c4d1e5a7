#include <fmt/format.h>

#include "Plugins/Spectro/Simulation/Simulate.h"
#include "Plugins/Spectro/Spots/SpotPorts.h"

namespace penstock::spectro {

// A pull is the flux less the truth seen through the resolution, over the error. Good pulls are unit Gaussians that
// are independent from bin to bin.
class SpectroPulls : public Sink {
 public:
  void consume(const Event& event) override {
    const Layout layout = spots_.get(event).layout;
    const ConstView<SpectrumBins> bins = event.get(bins_);
    for (int fibre = 0; fibre < layout.fibres; ++fibre) {
      const std::vector<double> expected = smearedTruth(event, layout, fibre);
      double previous = 0;
      for (int bin = 0; bin < layout.bins; ++bin) {
        const std::size_t row = binRow(layout, fibre, bin);
        if (bins.inverse_error[row] == 0 || bins.pixmask_fraction[row] >= mostMaskedFraction) {
          previous = 0;
          continue;
        }
        const double pull = bins.significance[row] - expected[bin] * bins.inverse_error[row];
        ++count_;
        sum_ += pull;
        squares_ += pull * pull;
        neighbourProducts_ += pull * std::exchange(previous, pull);
      }
    }
  }

  void finish(Results& results) override {
    results.add("bins", std::to_string(count_));
    if (count_ == 0) return;
    const double mean = sum_ / count_;
    results.add("mean pull", fmt::format("{:.4f}", mean));
    results.add("width of the pulls", fmt::format("{:.4f}", std::sqrt(squares_ / count_ - mean * mean)));
    results.add("correlation of neighbours", fmt::format("{:.4f}", neighbourProducts_ / squares_));
  }

 private:
  static constexpr double mostMaskedFraction = 0.01;

  std::vector<double> smearedTruth(const Event& event, const Layout& layout, int fibre) const {
    const double* truth = event.get(truth_).flux + binRow(layout, fibre, 0);
    const float* resolution = event.get(resolution_).value;
    std::vector<double> smeared(layout.bins);
    for (int diagonal = 0; diagonal < layout.diagonals(); ++diagonal) {
      for (int bin = 0; bin < layout.solvedBins(); ++bin) {
        const int target = bin + diagonal - layout.psf.halfHeight;
        if (target < 0 || target >= layout.bins) continue;
        smeared[target] += resolution[resolutionRow(layout, fibre, diagonal, bin)] * truth[bin];
      }
    }
    return smeared;
  }

  Input<SpectrumBins> bins_{this, "spectra", "The extracted spectra"};
  Input<ResolutionBands> resolution_{this, "spectra", "Their resolution"};
  Input<TrueFluxes> truth_{this, "truth", "The simulation's"};
  SpotsInput spots_{this};

  std::uint64_t count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double neighbourProducts_ = 0;
};
PENSTOCK_REGISTER(SpectroPulls, "Compares extracted spectra with the simulation's truth, in units of their errors");

}  // namespace penstock::spectro
