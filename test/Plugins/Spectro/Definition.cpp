#include "test/Plugins/Spectro/Definition.h"

#include <algorithm>
#include <valarray>

#include "Plugins/Spectro/Spots/Stamps.h"

namespace penstock::spectro {
namespace {

using Vector = std::valarray<double>;
using Rows = std::vector<Vector>;

void rotate(Vector& one, Vector& other, double cosine, double sine) {
  const Vector turned = cosine * one - sine * other;
  other = sine * one + cosine * other;
  one = turned;
}

// Of a positive definite matrix, by Jacobi's rotations.
Rows power(Rows matrix, double exponent) {
  const std::size_t order = matrix.size();
  Rows vectors(order, Vector(order));
  for (std::size_t row = 0; row < order; ++row) vectors[row][row] = 1;
  for (bool hasTurned = true; std::exchange(hasTurned, false);) {
    for (std::size_t p = 0; p < order; ++p) {
      for (std::size_t q = 0; q < p; ++q) {
        if (std::fabs(matrix[p][q]) <= 1e-14 * std::sqrt(matrix[p][p] * matrix[q][q])) continue;
        hasTurned = true;
        const double angle = 0.5 * std::atan(2 * matrix[p][q] / (matrix[q][q] - matrix[p][p]));
        const double cosine = std::cos(angle);
        const double sine = std::sin(angle);
        rotate(matrix[p], matrix[q], cosine, sine);
        rotate(vectors[p], vectors[q], cosine, sine);
        for (Vector& row : matrix)
          row[q] = sine * std::exchange(row[p], cosine * row[p] - sine * row[q]) + cosine * row[q];
        matrix[p][q] = matrix[q][p] = 0;
      }
    }
  }
  Rows result(order, Vector(order));
  for (std::size_t k = 0; k < order; ++k) {
    const double value = std::pow(matrix[k][k], exponent);
    for (std::size_t row = 0; row < order; ++row) result[row] += value * vectors[k][row] * vectors[k];
  }
  return result;
}

double dot(const Vector& one, const Vector& other) { return (one * other).sum(); }

Vector cutOut(const float* image, ImageSize size, const Box& box) {
  Vector pixels(static_cast<std::size_t>(box.width()) * box.height());
  for (int y = 0; y < box.height(); ++y)
    std::copy_n(image + size.at(box.left, box.bottom + y), box.width(), &pixels[y * box.width()]);
  return pixels;
}

// Fibre by fibre, unlike the plugin's.
Rows columnsOf(const Spots& spots, const Stamps& stamps, const Patch& patch) {
  const Layout& layout = spots.layout;
  Rows columns;
  for (int fibre = 0; fibre < patch.fibres; ++fibre) {
    for (int bin = 0; bin < layout.patchBins(); ++bin) {
      const int spot = layout.spot(patch.firstFibre + fibre, patch.firstBin + bin);
      Vector& column = columns.emplace_back(patch.box.width() * patch.box.height());
      for (int pixel = 0; pixel < layout.psf.stampPixels(); ++pixel) {
        const int x = spots.corners[spot].x + pixel % layout.psf.stampWidth() - patch.box.left;
        const int y = spots.corners[spot].y + pixel / layout.psf.stampWidth();
        if (patch.box.hasRow(y)) column[(y - patch.box.bottom) * patch.box.width() + x] = stamps[spot][pixel];
      }
    }
  }
  return columns;
}

Rows normalMatrix(const Rows& columns, const Vector& weights, double regularisation) {
  double threshold = 0;
  for (const Vector& column : columns) threshold = std::max(threshold, 1e-4 * dot(column, weights));
  Rows normal(columns.size(), Vector(columns.size()));
  for (std::size_t row = 0; row < columns.size(); ++row) {
    const Vector weighted = columns[row] * weights;
    for (std::size_t other = 0; other <= row; ++other)
      normal[row][other] = normal[other][row] = dot(weighted, columns[other]);
    normal[row][row] += std::pow(weighted.sum() < threshold ? threshold - weighted.sum() : regularisation, 2) + 1e-15;
  }
  return normal;
}

void solveByDefinition(const Layout& layout, const Patch& patch, const Rows& columns, const Exposure& exposure,
                       const FitOptions& options, DefinedSpectra& out) {
  const ImageSize size = exposure.header.size;
  const Vector values = cutOut(exposure.pixels.value, size, patch.box);
  const Vector weights = cutOut(exposure.pixels.weight, size, patch.box);
  const Rows covariance = power(normalMatrix(columns, weights, options.regularisation), -1);
  Vector flux(columns.size());
  for (std::size_t row = 0; row < columns.size(); ++row) flux += covariance[row] * dot(columns[row], weights * values);
  Vector model(values.size());
  for (std::size_t row = 0; row < columns.size(); ++row) model += flux[row] * columns[row];
  const Vector chi2 = std::pow(values - model, 2.0) / (1.0 / weights + std::pow(options.psfError * model, 2.0));
  const Vector isUsed = weights.apply([](double weight) { return weight > 0 ? 1.0 : 0.0; });

  const int bins = layout.patchBins();
  for (int fibre = patch.firstCoreFibre; fibre < patch.firstCoreFibre + layout.coreFibres; ++fibre) {
    const std::slice own((fibre - patch.firstFibre) * bins, bins, 1);
    Rows block;
    for (int bin = 0; bin < bins; ++bin) block.emplace_back(covariance[own.start() + bin][own]);
    const Rows root = power(block, -0.5);
    for (int bin = layout.padding; bin < layout.padding + layout.coreBins; ++bin) {
      const int outBin = patch.firstBin + bin - layout.padding;
      const std::size_t row = binRow(layout, fibre, outBin);
      const Vector& column = columns[own.start() + bin];
      out.bins.significance[row] = dot(root[bin], flux[own]);
      out.bins.inverse_error[row] = root[bin].sum();
      out.bins.pixmask_fraction[row] = 1 - dot(column, isUsed);
      out.bins.chi2pix[row] = dot(column, isUsed) == 0 ? 0 : dot(column, chi2) / dot(column, isUsed);
      const int lowest = bin - layout.psf.halfHeight;
      for (int other = std::max(0, lowest); other < std::min(bins, lowest + layout.diagonals()); ++other)
        out.resolution[resolutionRow(layout, fibre, other - lowest, outBin)] = root[other][bin] / root[other].sum();
      for (int pixel = 0; pixel < std::ssize(column); ++pixel) {
        out.model[size.at(patch.box.left + pixel % patch.box.width(), patch.box.bottom + pixel / patch.box.width())] +=
            column[pixel] * out.bins.significance[row] / out.bins.inverse_error[row];
      }
    }
  }
}

}  // namespace

DefinedSpectra extractByDefinition(const Spots& spots, const Exposure& exposure, const FitOptions& options) {
  const Layout& layout = spots.layout;
  const std::size_t bins = binRow(layout, layout.fibres, 0);
  DefinedSpectra out{Buffer<SpectrumBins>(bins), std::vector<double>(bins * layout.diagonals()),
                     std::vector<double>(exposure.pixels.size)};
  for (double* column : {out.bins.significance, out.bins.inverse_error, out.bins.chi2pix, out.bins.pixmask_fraction})
    std::fill_n(column, bins, 0.0);
  Stamps stamps;
  stamps.render(spots, 0, layout.fibres);
  for (const Patch& patch : spots.patches) {
    if (patch.box.bottom >= 0 && patch.box.top <= exposure.header.size.height)
      solveByDefinition(layout, patch, columnsOf(spots, stamps, patch), exposure, options, out);
  }
  return out;
}

}  // namespace penstock::spectro
