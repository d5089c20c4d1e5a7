#include "Plugins/Spectro/Extraction/Extract.h"

#include <algorithm>

#include "Framework/Parallel.h"
#include "Framework/Vectorised.h"
#include "Plugins/Spectro/Extraction/Cpu/Matrices.h"
#include "Plugins/Spectro/Spots/Stamps.h"

namespace penstock::spectro {
namespace {

// The sum of products over a rectangle of two stamps.
PENSTOCK_VECTORISED double overlapSum(const double* one, const double* other, int width, int height, int stride) {
  using Four = double __attribute__((vector_size(32), aligned(8), may_alias));
  Four sums = {};
  double rest = 0;
  for (int y = 0; y < height; ++y, one += stride, other += stride) {
    Four row = {};
    int x = 0;
    for (; x + 4 <= width; x += 4)
      row += *reinterpret_cast<const Four*>(one + x) * *reinterpret_cast<const Four*>(other + x);
    sums += row;
    for (; x < width; ++x) rest += one[x] * other[x];
  }
  return sums[0] + sums[1] + sums[2] + sums[3] + rest;
}

class PatchSolver {
 public:
  PatchSolver(const Spots& spots, const Stamps& stamps, const Patch& patch, const Image& image)
      : layout_(spots.layout),
        patch_(patch),
        values_(patch.box.height(), patch.box.width()),
        weights_(patch.box.height(), patch.box.width()) {
    for (int y = 0; y < values_.rows(); ++y) {
      for (int x = 0; x < values_.columns(); ++x) {
        values_[y][x] = image.value(patch.box.left + x, patch.box.bottom + y);
        weights_[y][x] = image.weight(patch.box.left + x, patch.box.bottom + y);
      }
    }
    for (int unknown = 0; unknown < patch.unknowns(layout_); ++unknown) {
      const int spot = patch.spot(layout_, unknown);
      unknowns_.push_back(
          {spots.corners[spot].x - patch.box.left, spots.corners[spot].y - patch.box.bottom, stamps[spot]});
    }
  }

  // Writes nothing and returns false if the equations are singular.
  bool solve(double regularisation, double psfError, const Spectra& spectra) const {
    Band normal(patch_.unknowns(layout_), patch_.bandwidth);
    std::vector<double> flux(unknowns_.size());
    formEquations(regularisation, normal, flux);
    if (!normal.factor()) return false;
    normal.solve(flux);

    std::vector<Matrix> roots;
    for (int core = 0; core < layout_.coreFibres; ++core) {
      auto root = inverseRoot(gram(normal.inverseColumns(unknownOf(core, 0), patch_.fibres), patch_.fibres));
      if (!root) return false;
      roots.push_back(std::move(*root));
    }
    for (int core = 0; core < layout_.coreFibres; ++core) decorrelate(core, roots[core], flux, spectra);
    judge(flux, psfError, spectra.bins);
    return true;
  }

 private:
  // Its corner is relative to the box.
  struct Unknown {
    int x;
    int y;
    const double* stamp;
  };

  int unknownOf(int core, int bin) const {
    return bin * patch_.fibres + patch_.firstCoreFibre + core - patch_.firstFibre;
  }

  // Calls visit(x, y, pixel of the stamp) for the part of a stamp that is in the box.
  template <class Visit>
  void forEachPixel(const Unknown& unknown, const Visit& visit) const {
    const int width = layout_.psf.stampWidth();
    const int end = std::min(layout_.psf.stampHeight(), values_.rows() - unknown.y);
    for (int row = std::max(0, -unknown.y); row < end; ++row) {
      for (int column = 0; column < width; ++column) visit(unknown.x + column, unknown.y + row, row * width + column);
    }
  }

  double overlap(const Unknown& one, const double* weighted, const Unknown& other) const {
    const int stride = layout_.psf.stampWidth();
    const int width = stride - std::abs(one.x - other.x);
    const int height = layout_.psf.stampHeight() - std::abs(one.y - other.y);
    if (width <= 0 || height <= 0) return 0;
    const int x = std::max(one.x, other.x);
    const int y = std::max(one.y, other.y);
    return overlapSum(weighted + (y - one.y) * stride + (x - one.x),
                      other.stamp + (y - other.y) * stride + (x - other.x), width, height, stride);
  }

  void formEquations(double regularisation, Band& normal, std::span<double> projections) const {
    std::vector<double> spotWeights;
    std::vector<double> weighted;
    for (int row = 0; row < normal.order(); ++row) {
      const Unknown& unknown = unknowns_[row];
      double spotWeight = 0;
      double projection = 0;
      weighted.assign(layout_.psf.stampPixels(), 0.0);
      forEachPixel(unknown, [&](int x, int y, int pixel) {
        if (weights_[y][x] == 0) return;
        weighted[pixel] = unknown.stamp[pixel] * weights_[y][x];
        spotWeight += weighted[pixel];
        projection += weighted[pixel] * values_[y][x];
      });
      spotWeights.push_back(spotWeight);
      projections[row] = projection;
      for (int column = normal.firstColumn(row); column <= row; ++column)
        normal[row][column] = overlap(unknown, weighted.data(), unknowns_[column]);
    }
    const double largest = std::ranges::max(spotWeights);
    for (int row = 0; row < normal.order(); ++row)
      normal[row][row] += damping(spotWeights[row], largest, regularisation);
  }

  void decorrelate(int core, const Matrix& root, std::span<const double> flux, const Spectra& spectra) const {
    std::vector<double> rowSums(root.rows());
    std::vector<double> significances(root.rows());
    for (int row = 0; row < root.rows(); ++row) {
      for (int column = 0; column < root.rows(); ++column) {
        rowSums[row] += root[row][column];
        significances[row] += root[row][column] * flux[unknownOf(core, column)];
      }
    }
    const int fibre = patch_.firstCoreFibre + core;
    for (int bin = 0; bin < layout_.coreBins; ++bin) {
      const int column = layout_.padding + bin;
      spectra.bins.significance[binRow(layout_, fibre, patch_.firstBin + bin)] = significances[column];
      spectra.bins.inverse_error[binRow(layout_, fibre, patch_.firstBin + bin)] = rowSums[column];
      for (int diagonal = 0; diagonal < layout_.diagonals(); ++diagonal) {
        const int row = column + diagonal - layout_.psf.halfHeight;
        if (row < 0 || row >= root.rows()) continue;
        spectra.resolution.value[resolutionRow(layout_, fibre, diagonal, patch_.firstBin + bin)] =
            static_cast<float>(root[row][column] / rowSums[row]);
      }
    }
  }

  void judge(std::span<const double> flux, double psfError, View<SpectrumBins> bins) const {
    Matrix chi2(values_.rows(), values_.columns());  // first the model
    for (std::size_t unknown = 0; unknown < unknowns_.size(); ++unknown) {
      const double* stamp = unknowns_[unknown].stamp;
      const double amount = flux[unknown];
      forEachPixel(unknowns_[unknown], [&](int x, int y, int pixel) { chi2[y][x] += amount * stamp[pixel]; });
    }
    for (int y = 0; y < chi2.rows(); ++y) {
      for (int x = 0; x < chi2.columns(); ++x) {
        chi2[y][x] = pixelChi2(values_[y][x], weights_[y][x], chi2[y][x], psfError);
      }
    }
    for (int core = 0; core < layout_.coreFibres; ++core) {
      for (int bin = 0; bin < layout_.coreBins; ++bin) {
        const Unknown& unknown = unknowns_[unknownOf(core, layout_.padding + bin)];
        double masked = 0;
        double used = 0;
        double sum = 0;
        forEachPixel(unknown, [&](int x, int y, int pixel) {
          masked += weights_[y][x] == 0 ? unknown.stamp[pixel] : 0;
          used += weights_[y][x] == 0 ? 0 : unknown.stamp[pixel];
          sum += unknown.stamp[pixel] * chi2[y][x];
        });
        const std::size_t row = binRow(layout_, patch_.firstCoreFibre + core, patch_.firstBin + bin);
        bins.pixmask_fraction[row] = maskedShareOf(masked, used);
        bins.chi2pix[row] = used > 0 ? sum / used : 0;
      }
    }
  }

  const Layout& layout_;
  const Patch& patch_;
  Matrix values_;
  Matrix weights_;
  std::vector<Unknown> unknowns_;
};

}  // namespace

void extract(const Spots& spots, const Image& image, const FitOptions& options, const Spectra& spectra) {
  const Layout& layout = spots.layout;
  for (double* column :
       {spectra.bins.significance, spectra.bins.inverse_error, spectra.bins.chi2pix, spectra.bins.pixmask_fraction}) {
    std::fill_n(column, spectra.bins.size, 0.0);
  }
  std::fill_n(spectra.resolution.value, spectra.resolution.size, 0.0F);
  std::fill_n(spectra.outcomes.failures, spectra.outcomes.size, 0U);

  Stamps stamps;
  const std::size_t patchesPerBundle = spots.patches.size() / (layout.fibres / layout.bundleSize);
  for (std::size_t first = 0; first < spots.patches.size(); first += patchesPerBundle) {
    stamps.render(spots, spots.patches[first].firstFibre, layout.bundleSize);
    parallelFor(patchesPerBundle, [&](std::size_t index) {
      const Patch& patch = spots.patches[first + index];
      if (!patch.fitsRows(image.size.height)) return;
      const PatchSolver solver(spots, stamps, patch, image);
      std::uint32_t& failures = spectra.outcomes.failures[first + index];
      while (failures < FitOptions::attempts &&
             !solver.solve(options.regularisationFor(failures), options.psfError, spectra)) {
        ++failures;
      }
    });
  }
}

}  // namespace penstock::spectro
